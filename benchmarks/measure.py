"""Timing programs, and measuring their memory."""

import re
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent.parent
PEERS = ROOT / "benchmarks/target/release"
PONDSKATER = ROOT / "target/release/pondskater"
YARDSTICK = ROOT / "target/release/examples/yardstick"

Command = Sequence[str | Path]


class Run(NamedTuple):
    seconds: float
    output: str


def run(command: Command) -> Run:
    start = time.monotonic()
    output = subprocess.run(command, check=True, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE).stdout
    return Run(time.monotonic() - start, output.decode())


def medians(contenders: Sequence[Callable[[], float]], runs: int) -> list[float]:
    """Each one's median seconds. They take turns, so that noise hits them alike."""
    rounds = [[contender() for contender in contenders] for _ in range(runs)]
    return [statistics.median(times) for times in zip(*rounds, strict=True)]


def checked(command: Command, answer: str) -> Callable[[], float]:
    def seconds() -> float:
        result = run(command)
        if result.output != answer:
            sys.exit(f"{command} gave {result.output}; the right answer is {answer}")
        return result.seconds

    return seconds


def high_water_megabytes(pid: int) -> float:
    """The most resident memory so far. `ru_maxrss` would count this script's too."""
    found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(found[1]) * 1024 / 1e6 if found else 0


def peak_megabytes(command: Command) -> float:
    peak = 0.0
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as job:
        while job.poll() is None:
            peak = max(peak, high_water_megabytes(job.pid))
            time.sleep(0.002)
    return peak


def timed(command: Command) -> Callable[[], float]:
    return lambda: run(command).seconds
