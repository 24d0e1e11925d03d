"""Study attention and memorability (Mancas and Le Meur, 2013) on your own images, scores and gaze."""

import argparse
from pathlib import Path

from vimem import attention
from vimem.errors import as_command

DATA = "a table with the columns file and score, or the folder of a scores.csv"


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser("python -m vimem.attention", description=__doc__)
    analyses = top.add_subparsers(title="analyses", required=True)

    def analysis(name: str, function: str, purpose: str) -> argparse.ArgumentParser:
        command = analyses.add_parser(name, help=purpose, description=purpose, argument_default=argparse.SUPPRESS)
        command.set_defaults(function=function)
        command.add_argument(
            "--output", metavar="DIR", default="outputs/attention", help="for the tables and the page (%(default)s)"
        )
        return command

    predict = analysis("prediction", "compare_features", "predict scores from attention and from Isola's features")
    predict.add_argument("data", help=f"{DATA}; half_a and half_b, if there, are two groups of people's scores")
    predict.add_argument("--splits", type=int, metavar="N", help="how many random half splits (25)")
    predict.add_argument("--seed", type=int, metavar="N", help="for the splits and the vocabularies (0)")

    classes = analysis("classes", "compare_classes", "compare saliency coverage and visibility by memorability")
    classes.add_argument("data", help=DATA)
    classes.add_argument(
        "--maps", nargs="+", action="extend", metavar="DIR", help="another model's grey maps, named as the images are"
    )
    classes.add_argument("--no-shipped", dest="shipped", action="store_false", help="leave out the shipped model")

    gaze = analysis("gaze", "compare_gaze", "compare fixations, saccades and congruency by memorability")
    gaze.add_argument("fixations", help="a table with the columns file, observer, x, y, duration_ms and perhaps order")
    gaze.add_argument("scores", nargs="?", help="a table with the columns file and score (the shipped model's scores)")
    gaze.add_argument("--images", metavar="DIR", help="where the images are (beside the fixations)")
    gaze.add_argument(
        "--size", type=int, nargs=2, metavar=("W", "H"), help="the images' size in the pixels of x and y (the files')"
    )
    gaze.add_argument("--px-per-degree", type=float, metavar="N", help="to give saccades in degrees")
    return top


def main() -> None:
    arguments = vars(parser().parse_args())
    with as_command():
        tables = getattr(attention, arguments.pop("function"))(**arguments)
        print(tables.summary.to_string(index=False, float_format="{:.3f}".format))
        print(f"\nThe tables and the page are in {Path(arguments['output'])}")


if __name__ == "__main__":
    main()
