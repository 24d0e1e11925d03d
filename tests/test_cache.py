import ast
import os
import re
import subprocess
import time

import numpy as np
import pytest

from vimem.cache import Cache, keys
from vimem.packaged import PACKAGE

pytestmark = pytest.mark.usefixtures("empty_cache")
ENTRY = {"values": np.ones(3), "note": "é"}


def test_the_key_follows_imported_code_and_not_comments(tmp_path, monkeypatch):
    monkeypatch.setattr(keys, "PACKAGE", tmp_path)
    monkeypatch.setattr(keys, "_read_module", keys._read_module.__wrapped__)
    (tmp_path / "part").mkdir()
    (tmp_path / "top.py").write_text("def run():\n    from vimem.part import (\n        inner,\n    )\n")

    def key_with(module, text):
        (tmp_path / module).write_text(text)
        return keys.code_key.__wrapped__("vimem.top")

    first = key_with("part/inner.py", "def mark():\n    return '#1'\n")
    assert key_with("part/inner.py", '"""About."""\n\ndef mark():\n    """One."""\n    return \'#1\'  # why\n') == first
    assert key_with("unrelated.py", "x = 2") == first
    assert key_with("part/inner.py", "def mark():\n    return '#2'\n") != first


def test_only_comments_and_docstrings_are_left_out_of_the_package():
    def code(source):
        """Every node but the docstrings, and with no regard to blank lines within a string."""
        nodes = [
            node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.stmt) and not hasattr(node, "body")
        ]
        statements = [
            node for node in nodes if not isinstance(node, ast.Expr) or not isinstance(node.value, ast.Constant)
        ]
        return sorted(re.sub(r"( |\\n)+", " ", ast.unparse(node)) for node in statements)

    for path in PACKAGE.rglob("*.py"):
        source = path.read_text(encoding="utf-8")
        # A class or function of nothing but a docstring is left with no body.
        kept = re.sub(r"(?m)^( *)((?:class|def) .*:)(?=\n(?!\1 )|\Z)", r"\1\2 ...", keys.without_comments(source))
        assert code(kept) == code(source), path
        assert '"""' not in kept[:3] and "  # " not in kept.replace('"  # "', ""), path


def test_entries_of_other_code_go_once_they_are_unused_for_a_week(command):
    cache = Cache()
    current = cache.namespace("hog", "vimem.features.hog")
    idle, in_use = "hog-0123456789abcdef", "hog-vimem.features.hog-0123456789abcdef/settings"
    for namespace in (current, idle, in_use):
        cache.put(namespace, "clip", ENTRY)
    for folder in cache.folders():
        os.utime(folder, (time.time() - 8 * 24 * 3600,) * 2)
    assert Cache().get(in_use, "clip")["note"] == "é"
    cache.prune()
    assert [cache.has(namespace, "clip") for namespace in (current, idle, in_use)] == [True, False, True]
    assert re.search(r"stale.* 1 entries", command("vimem.cache").stdout)
    assert "stale" not in command("vimem.cache", "--prune").stdout
    assert [cache.has(namespace, "clip") for namespace in (current, in_use)] == [True, False]


def test_the_command_shows_the_space_on_disk_and_clears_only_its_own_files(empty_cache, command):
    cache = Cache()
    for number in range(500):
        cache.put(cache.namespace("hog", "vimem.features.hog"), str(number), ENTRY)
    (empty_cache / "notes.txt").write_text("the user's")
    shown = command("vimem.cache").stdout
    used_bytes = int(subprocess.check_output(["du", "-sk", cache.entries]).split()[0]) * 1024
    assert re.search(r"hog +500 entries", shown) and float(shown.split()[-2]) == pytest.approx(
        used_bytes / 1e6, abs=0.1
    )
    command("vimem.cache", "--clear")
    assert [path.name for path in empty_cache.iterdir()] == ["notes.txt"]
