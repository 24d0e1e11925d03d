"""python -m vimem.evaluate: score predictions against labels, and collect runs into tables."""

import argparse
import sys
from itertools import takewhile
from pathlib import Path

from vimem.errors import as_command

VERBS = ("score", "compare", "table", "contributions")


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m vimem.evaluate",
        description="Score predictions against labels, and collect runs into tables.",
        epilog="With no command, folders mean table, two paths mean score and three mean compare.",
    )
    verbs = parser.add_subparsers(dest="verb", required=True)
    score = verbs.add_parser("score", help="Spearman, Pearson and MSE of one predictions file, with intervals")
    compare = verbs.add_parser("compare", help="a paired test of two predictions files on the clips that they share")
    for verb, count in ((score, 1), (compare, 2)):
        verb.add_argument("inputs", nargs=count, type=Path, metavar="PREDICTIONS", help="a table, or a run file")
        verb.add_argument("labels", type=Path, metavar="LABELS", help="a table of labels, or a data set's folder")
        verb.add_argument(
            "--task", choices=("short_term", "long_term"), help="default: the run's own task, or else short_term"
        )
        verb.add_argument(
            "--captions", type=Path, metavar="FILE", help="clips that share one form a group; default: the data set's"
        )
    table = verbs.add_parser("table", help="one row for each setting in a sweep, with mean and spread over seeds")
    table.add_argument(
        "--metric",
        choices=("spearman", "pearson", "mse", "bare", "ridge", "test_spearman", "test_pearson", "test_mse"),
        default="spearman",
        help="the one figure that a .tex table has room for (%(default)s)",
    )
    contributions = verbs.add_parser("contributions", help="how far Spearman falls when each feature is shuffled")
    for verb in (table, contributions):
        verb.add_argument("inputs", nargs="+", type=Path, metavar="FOLDER", help="a run's or a sweep's folder")
    for verb in (score, compare, table, contributions):
        verb.add_argument("--output", type=Path, metavar="FILE", help=".csv, .json, .parquet, .md or .tex")
    return parser


def with_verb(words: list[str]) -> list[str]:
    """Supply the command where the paths make it plain."""
    paths = [Path(word) for word in takewhile(lambda word: not word.startswith("-"), words)]
    if not paths or words[0] in VERBS or not paths[0].exists():
        return words
    return ["table" if paths[0].is_dir() else "compare" if len(paths) == 3 else "score", *words]


def main() -> None:
    args = build_parser().parse_args(with_verb(sys.argv[1:]))
    with as_command():
        from vimem.evaluate import predictions, sweeps, typeset  # after parsing, so that --help is quick

        if args.verb in ("score", "compare"):
            result = predictions.evaluate(args.inputs, args.labels, args.task, args.captions)
        elif args.verb == "table":
            result = sweeps.settings_table(args.inputs, args.metric)
        else:
            result = sweeps.contributions_table(args.inputs)
        if args.output:
            typeset.write_result(result, args.output)
        print(typeset.plain_text(result))


if __name__ == "__main__":
    main()
