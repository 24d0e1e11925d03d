"""What the prediction command prints."""

import sys

import pandas as pd

from vimem.predict.job import Tables
from vimem.report.table import write_table


def show(tables: Tables, written: bool, top: int | None) -> None:
    """A ranking on a terminal and CSV in a pipe. Beside CSV, all that is meant for people goes to stderr."""
    scores, piped = tables.scores, not (written or sys.stdout.isatty())
    failed = scores[scores["error"] != ""]
    if piped:
        write_table(scores, None)
    elif not written and len(failed) < len(scores):
        print(_ranking(scores.drop(failed.index)))
    if top:
        for file, windows in tables.top(top).groupby("file", sort=False):
            print(_best_moments(str(file), windows), file=sys.stderr if piped else sys.stdout)
    noted = scores[scores["note"] != ""]
    for file, note in zip(noted["file"], noted["note"], strict=True):
        print(f"note: {_plain(file)}: {_plain(note)}", file=sys.stderr)
    for file, error in zip(failed["file"], failed["error"], strict=True):
        print(f"not scored: {_plain(file)}: {_plain(error)}", file=sys.stderr)
    if written or len(failed):
        print(f"Scored {len(scores) - len(failed)} of {len(scores)} files.", file=sys.stderr)


def _ranking(scores: pd.DataFrame) -> str:
    both = "long_term_score" in scores
    lines = [f"{'rank':>4}  {'score':>6}  {'90% interval':>15}{'  long-term' * both}  file"]
    for rank, row in enumerate(scores.sort_values("score", ascending=False, kind="stable").itertuples(), 1):
        interval, long_term = f"{row.low:.3f} to {row.high:.3f}", f"  {row.long_term_score:9.3f}" if both else ""
        lines.append(f"{rank:>4}  {row.score:6.3f}  {interval:>15}{long_term}  {_plain(row.file)}")
    return "\n".join(lines)


def _best_moments(file: str, windows: pd.DataFrame) -> str:
    lines = [f"\n{_plain(file)}"]
    for rank, row in enumerate(windows.itertuples(), 1):
        lines.append(
            f"{rank:>4}  {row.start_s:7.1f} s to {row.end_s:7.1f} s  score {row.score:.3f}  "
            f"best frame for a thumbnail at {row.best_frame_s:.2f} s"
        )
    return "\n".join(lines)


def _plain(text: str) -> str:
    """A file's name must not move the cursor or recolour the terminal."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
