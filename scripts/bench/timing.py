"""Time a whole process, and watch the memory of all its children."""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass

import psutil


@dataclass(frozen=True)
class Timing:
    seconds: float
    peak_bytes: int = 0  # resident, summed over the processes, so shared libraries count once in each
    output: str = ""


def timed(*command: object, **environment: object) -> Timing:
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        start, peak_bytes = time.perf_counter(), 0
        variables = os.environ | {name: str(value) for name, value in environment.items()}
        process = psutil.Popen(list(map(str, command)), stdout=output, stderr=errors, env=variables)
        while True:
            with suppress(psutil.TimeoutExpired, subprocess.TimeoutExpired):
                status = process.wait(0.2 if time.perf_counter() - start > 1 else 0.02)
                break
            with suppress(psutil.NoSuchProcess):
                family = [process, *process.children(recursive=True)]
                peak_bytes = max(peak_bytes, sum(member.memory_info().rss for member in family))
        seconds = time.perf_counter() - start
        output.seek(0)
        errors.seek(0)
        if status:
            sys.exit(f"{' '.join(map(str, command))} failed:\n{errors.read()}")
        return Timing(seconds, peak_bytes, output.read())
