"""What the prediction command prints."""

import math
import sys
from collections import defaultdict

import pandas as pd

from vimem.data.matching import some
from vimem.predict.job import Tables
from vimem.report.render import clock
from vimem.report.table import write_table
from vimem.report.ties import ModelNotes, tiers
from vimem.results import ClipScore

STILL_S = 0.1  # what is no longer than this has no best frame to name


def show(tables: Tables, notes: ModelNotes, written: bool, top: int | None) -> None:
    """A ranking on a terminal and CSV in a pipe. Beside CSV, all that is meant for people goes to stderr."""
    piped = not (written or sys.stdout.isatty())
    for_people = sys.stderr if piped else sys.stdout
    ranked = sorted((clip for clip in tables.clips if not clip.error), key=lambda clip: -clip.score)
    if piped:
        write_table(tables.scores, None)
    if ranked and (top or not (piped or written)):
        print(_ranking(ranked, notes, top), file=for_people)
    for place, clip in enumerate(ranked if top else ()):
        if len(clip.segments) > 1 or (clip.has_cuts and place < (top or 0)):
            print(_best_parts(clip, top or 0), file=for_people)

    noted = defaultdict(list)
    for clip in (clip for clip in tables.clips if clip.note):
        noted[clip.note].append(clip.file)
    for note, files in noted.items():
        print(f"note: {_plain(some(files))}: {_plain(note)}", file=sys.stderr)
    for clip in (clip for clip in tables.clips if clip.error):
        print(f"not scored: {_plain(clip.file)}: {_plain(clip.error)}", file=sys.stderr)
    if written or len(ranked) < len(tables.clips):
        print(f"Scored {len(ranked)} of {len(tables.clips)} files.", file=sys.stderr)


def _ranking(ranked: list[ClipScore], notes: ModelNotes, top: int | None) -> str:
    """With `top`, the best clips and the weakest one."""
    both, placed = math.isfinite(ranked[0].long_term_score), math.isfinite(ranked[0].percentile)
    lines = [f"rank  tier   score  {'90% interval':>15} {'  percentile' * placed}{'  long-term' * both}  file"]
    numbers = tiers([clip.score for clip in ranked], [notes.gap(clip.unfamiliar) for clip in ranked])
    for rank, (clip, tier) in enumerate(list(zip(ranked, numbers, strict=True))[:top], 1):
        interval = f"{clip.low:.3f} to {clip.high:.3f}"
        line = f"{rank:>4}  {tier:>4}  {clip.score:6.3f}  {interval:>15}{'*' if clip.unfamiliar else ' '}"
        line += f"  {clip.percentile:10.0f}" * placed + f"  {clip.long_term_score:9.3f}" * both
        line += f"  {_plain(clip.file)}"
        if top and len(clip.segments) == 1 and "best_frame_s" in clip.windows and clip.windows["end_s"][0] > STILL_S:
            line += f", best frame for a thumbnail at {clock(clip.windows['best_frame_s'][0])}"
        lines.append(line)
    if top and len(ranked) > top:
        lines.append(f"The weakest of {len(ranked)} is {_plain(ranked[-1].file)}, at {ranked[-1].score:.3f}.")
    legend = ["A tier's clips are too close to call against its first."] * (len(ranked) > 1)
    legend += [f"Percentiles are of {_plain(notes.reference)}."] * placed
    legend += ["* is unlike what the model learnt from."] * any(clip.unfamiliar for clip in ranked[:top])
    return "\n".join([*lines, *["\n" + " ".join(legend)] * bool(legend)])


def _best_parts(clip: ClipScore, top: int) -> str:
    best, parts = clip.top(top), f"{len(clip.shots)} shots" if clip.has_cuts else f"{len(clip.segments)} windows"
    weakest = clip.weakest().drop(index=best.index, errors="ignore")
    lines = [f"\n{_plain(clip.file)}: the best of {parts}"]
    labels = [*range(1, len(best) + 1), "weakest"]
    for label, part in zip(labels, pd.concat([best, weakest]).to_dict("records"), strict=False):
        lines.append(
            f"{label:>7}  {clock(part['start_s']):>11} to {clock(part['end_s']):>11}  score {part['score']:.3f}  "
            f"best frame for a thumbnail at {clock(part['best_frame_s'])}"
            + f"  ({part.get('note')})"
            * bool(part.get("note"))
        )
    return "\n".join(lines)


def _plain(text: str) -> str:
    """A file's name must not move the cursor or recolour the terminal."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
