"""Find the parts of a data set in the folders that it came in."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from vimem.data.captions import CAPTIONS
from vimem.data.folders import printable, walk
from vimem.data.labels import SCORE_HEADINGS, SPLIT_WORDS
from vimem.data.matching import name_key
from vimem.data.official import MAX_DEPTH, feature_of
from vimem.data.sheets import TABLE_SUFFIXES
from vimem.data.tables import FILE, Column, has_columns, possible_names, read_table
from vimem.errors import VimemError

GENERATED_MARKER = "generated-by-vimem.txt"

_TEST_WORD = re.compile(r"(?<![a-z])(test(ing)?(set|data)?|template)(?![a-z])", re.IGNORECASE)
_TEST_SET = re.compile(r"test(ing)?[-_ ]?set", re.IGNORECASE)
_LABELS_FOLDER = re.compile(r"ground[-_ ]?truth|labels", re.IGNORECASE)
ANY_SCORE = Column("short_term", aliases=(*SCORE_HEADINGS["short_term"], *SCORE_HEADINGS["long_term"]))
OWN_SCORE = Column(
    "score", aliases=(*ANY_SCORE.aliases, "short_term", "long_term", "memorability", "memorability_score")
)


def is_generated(path: Path) -> bool:
    return any((folder / GENERATED_MARKER).is_file() for folder in [path.resolve(), *path.resolve().parents])


def is_test(path: Path) -> bool:
    return bool(_TEST_WORD.search(path.name))


def check_folder(root: Path) -> None:
    if not root.is_dir():
        raise VimemError(f"{root} {'is not a folder' if root.exists() else 'does not exist'}")


def find_media(folder: Path, suffixes: Collection[str], with_test: bool = True) -> dict[str, Path]:
    """The files with these suffixes, by their names relative to `folder`."""
    paths = walk(folder, skip=lambda below: is_test(below) and not with_test)
    return {printable(path.relative_to(folder).as_posix()): path for path in paths if path.suffix.lower() in suffixes}


def find_scores(root: Path) -> Path | None:
    """A user's own table of labels: scores.csv, or the same in another format."""
    tables = [
        path for path in root.iterdir() if path.stem.lower() == "scores" and path.suffix.lower() in TABLE_SUFFIXES
    ]
    return _only(sorted(tables), "labels", "name the file instead of its folder")


def find_split_labels(root: Path, own: bool) -> dict[str, Path]:
    """By split, a table that is named for training and those beside it for validation or test. Empty without such.

    A user's `own` tables lie in `root` itself. A public data set's lie anywhere below, and its test set has no labels.
    """
    tables = (
        [path for path in _tables(root, True, 0) if has_columns(path, [FILE, OWN_SCORE])] if own else _filled_in(root)
    )
    by_split: dict[str, list[Path]] = defaultdict(list)
    for path in tables:
        words = re.findall("[a-z]+?(?=set|data|[^a-z]|$)", path.stem.lower())
        named = {SPLIT_WORDS[word] for word in words if word in SPLIT_WORDS}
        by_split[named.pop() if len(named) == 1 else ""].append(path)
    if "train" not in by_split or (by_split.pop("", []) and not own):
        return {}
    advice = "name each with data.root or data.labels, data.val and data.test"
    return {split: one for split, paths in by_split.items() if (one := _only(paths, f"the {split} labels", advice))}


def find_dev_labels(root: Path) -> Path:
    """The one table below `root` that has a public data set's headings and is no test set or template."""
    if _TEST_SET.fullmatch(root.resolve().name):
        raise VimemError(f"{root} is a test set; name the dev set")
    labels = _only(_filled_in(root), "labels", "name one with data.labels=FILE")
    if labels is None:
        hint = "; for its own scores table, use data=csv" if find_scores(root) else ""
        raise VimemError(
            f"{root} holds no MediaEval or Memento10k labels, such as ground-truth/ground-truth_dev-set.csv{hint}"
        )
    return labels


def find_test_folder(root: Path) -> Path:
    """The outermost folder that is named for a test set, or else for a test, or else `root` if it is no dev set."""
    if _TEST_SET.fullmatch(root.resolve().name):
        return root
    filled = {path.parent for path in walk(root, lambda folder: _depth(folder, root) > MAX_DEPTH)}
    folders = {above for folder in filled for above in [folder, *folder.parents][: _depth(folder, root)]}
    for pattern in (_TEST_SET, _TEST_WORD):
        named = [folder for folder in sorted(folders) if pattern.search(folder.name) and not feature_of(folder)]
        depth = min((len(folder.parts) for folder in named), default=0)
        outermost = [folder for folder in named if len(folder.parts) == depth]
        if found := _only(outermost, "a test set", "name one of them"):
            return found
    if labels := _filled_in(root):
        raise VimemError(f"{root} holds no test set, only the dev set that {labels[0]} labels")
    return root


def find_template(folder: Path) -> Path | None:
    """The table that lists a test set's clips under the headings of the labels."""
    tables = [path for path in _tables(folder, with_test=True) if has_columns(path, [FILE, ANY_SCORE])]
    return _only(tables, "the list of test clips", "move one of them away")


def find_captions(folder: Path, labels: Path | None, clips: Collection[str], with_test: bool) -> Path | None:
    """A set's table of captions. Of several, it is the one that names the `clips`."""
    tables = _caption_tables(_tables(folder, with_test), labels)
    return _only(_naming(tables, clips) or tables, "captions", "name one with data.captions=FILE")


def find_captions_near(labels: Path, root: Path | None, clips: Collection[str]) -> Path | None:
    """The captions of the `clips` that go with a public data set's labels, below `root` or else close to the labels."""
    if not has_columns(labels, [FILE, ANY_SCORE]):
        return None
    tables = _tables(root, with_test=False) if root else _tables(folder_of_labels(labels), with_test=True, depth=1)
    return _only(_naming(_caption_tables(tables, labels), clips), "captions", "name one with --captions FILE")


def folder_of_labels(labels: Path) -> Path:
    """The folder of the public data set that these labels lie in."""
    folder = labels.resolve().parent
    return folder.parent if _LABELS_FOLDER.fullmatch(folder.name) else folder


def _caption_tables(tables: Iterable[Path], labels: Path | None) -> list[Path]:
    """Those other than the labels that are named for captions or have a column of them."""
    return [
        path
        for path in tables
        if not has_columns(path, [FILE, ANY_SCORE])
        and not (labels and path.samefile(labels))
        and ("caption" in path.name.lower() or has_columns(path, [FILE, CAPTIONS]))
    ]


def _naming(tables: list[Path], clips: Collection[str]) -> list[Path]:
    keys = set(map(name_key, clips))
    names = {path: possible_names(path, [FILE, CAPTIONS], header_optional=True) for path in tables}
    return [path for path in tables if not keys.isdisjoint(map(name_key, names[path]))]


def _filled_in(root: Path) -> list[Path]:
    tables = [path for path in _tables(root, with_test=False) if has_columns(path, [FILE, ANY_SCORE])]
    return [path for path in tables if read_table(path, [ANY_SCORE])[ANY_SCORE.name].ne("").any()]


def _tables(root: Path, with_test: bool, depth: int = MAX_DEPTH) -> Iterator[Path]:
    def skip(folder: Path) -> bool:
        of_features = feature_of(folder) is not None or folder.name.lower() in ("features", "orb")
        return of_features or _depth(folder, root) > depth or (is_test(folder) and not with_test)

    for path in walk(root, skip):
        if path.suffix.lower() in TABLE_SUFFIXES and path.is_file() and (with_test or not is_test(path)):
            yield path


def _depth(folder: Path, root: Path) -> int:
    return len(folder.relative_to(root).parts)


def _only(paths: list[Path], what: str, advice: str) -> Path | None:
    if len(paths) > 1:
        raise VimemError(f"both {paths[0]} and {paths[1]} could be {what}; {advice}")
    return paths[0] if paths else None
