"""Score videos and images for how likely people are to remember them."""

import argparse
import re
import sys

from vimem.errors import as_command
from vimem.imports import collector_paused
from vimem.plugins import import_plugins

STATUS = "Exits with 0 if every file was scored, 1 if some were not, and 2 if it could not start or finish."


def _count(text: str) -> int:
    if not text.isdigit() or int(text) < 1:
        raise argparse.ArgumentTypeError("give a whole number from 1 up")
    return int(text)


def _shard(text: str) -> tuple[int, int]:
    if not (numbers := re.fullmatch(r"([0-9]+)/([0-9]+)", text)):
        raise argparse.ArgumentTypeError("give two whole numbers, such as 0/8")
    return int(numbers[1]), int(numbers[2])


def add_own_inputs(parser: argparse.ArgumentParser) -> None:
    for option, metavar, text in (
        (
            "--features",
            "[NAME=]PATH",
            "your own arrays or MediaEval's official features, for a model trained with them",
        ),
        ("--plugin", "FILE.py|MODULE", "the code of your own feature, for a model trained with it"),
    ):
        parser.add_argument(option, action="append", metavar=metavar, help=f"{text}; may be repeated")


def main() -> None:
    parser = argparse.ArgumentParser(prog="vimem-predict", description=__doc__, epilog=STATUS)
    add = parser.add_argument
    add("paths", nargs="*", metavar="PATH", help="videos, images, or folders of them")
    add(
        "--model",
        default="default",
        metavar="NAME|FILE",
        help="default, accurate, captions, or a run's model.safetensors",
    )
    add("--captions", metavar="FILE", help="a table of file and caption, for a model trained with captions")
    add_own_inputs(parser)
    add("--output", metavar="FILE", help="write the scores here: .csv, .json or .parquet")
    add("--report", metavar="FILE.html", help="write a page that shows the clips and why they score so")
    add("--segments", metavar="FILE", help="write the score of every 7-second window")
    add("--shots", metavar="FILE", help="write every shot's score: a table, or a timeline as .otio, .edl or .xml")
    add("--cuts", metavar="FILE", help="take the shots from this timeline or table, instead of finding them")
    add("--top", type=_count, metavar="N", help="name the N best clips and shots; --shots and --export keep only those")
    add("--export", metavar="DIR", help="write the shots here as video files, with their best frames")
    add("--shard", type=_shard, metavar="I/N", help="score only part I of N of the files, where I is 0 to N-1")
    add("--exact", action="store_true", help="take no shortcuts: slower, and scores differ by a few thousandths")
    add("--device", metavar="cpu|cuda", help="by default, CUDA if there is one")
    args = parser.parse_intermixed_args()
    if not (args.paths or args.features or args.captions is not None):
        parser.error("name at least one file or folder to score")

    with as_command():
        with collector_paused():
            from vimem.predict.job import run_job
            from vimem.predict.model import Model
            from vimem.predict.terminal import show

        files = {name: getattr(args, name) for name in ("output", "report", "segments", "shots", "cuts", "export")}
        import_plugins(args.plugin)
        model = Model(args.model, args.device, args.exact)
        tables = run_job(model, args.paths, args.captions, args.features, **files, top=args.top, shard=args.shard)
        show(tables, model.notes, args.output is not None, args.top)
    sys.exit(int((tables.scores["error"] != "").any()))


if __name__ == "__main__":
    main()
