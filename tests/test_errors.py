"""How every command ends when its output or its memory gives out."""

import os
import subprocess
import sys

import pytest


def start(body, unbuffered, **streams):
    code = f"from resource import *; import sys; from vimem.errors import as_command\nwith as_command(): {body}"
    environment = os.environ | {"PYTHONUNBUFFERED": "1" * unbuffered}
    return subprocess.Popen([sys.executable, "-B", "-c", code], env=environment, stderr=subprocess.PIPE, **streams)


@pytest.mark.parametrize("unbuffered", [False, True])
@pytest.mark.parametrize("write", ["print('x' * 500)", "sys.stdout.buffer.write(bytes(500))"])
def test_output_that_does_not_fit_on_the_disk_is_an_error(write, unbuffered, tmp_path):
    with (tmp_path / "out").open("wb") as file:
        process = start(f"setrlimit(RLIMIT_FSIZE, (64, 64)); {write}", unbuffered, stdout=file)
    assert process.communicate()[1] == b"error: [Errno 27] File too large\n" and process.returncode == 2


@pytest.mark.parametrize("unbuffered", [False, True])
def test_a_reader_that_has_had_enough_ends_it_quietly(unbuffered):
    with start("print('row\\n' * 100_000)", unbuffered, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"row\n"
        process.stdout.close()
        assert process.stderr.read() == b"" and process.wait() == 141


@pytest.mark.parametrize("body", ["bytearray(2**50)", "import torch; torch.empty(2**50)"])
def test_running_out_of_memory_is_one_line(body):
    process = start(body, False)
    [line] = process.communicate()[1].splitlines()
    assert line.startswith(b"error: out of memory") and process.returncode == 2
