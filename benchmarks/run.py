"""Measures every figure in docs/performance.md, with the words of any UTF-8 text file.

It needs duckdb, matplotlib, pymarc and redis-server.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import catalogues
import connectors
import queues
import records
import recovery
import skew
import streams
import width
from measure import (
    PEERS,
    PONDSKATER,
    ROOT,
    YARDSTICK,
    Command,
    Run,
    checked,
    high_water_megabytes,
    medians,
    peak_megabytes,
    run,
    timed,
)

JOBS = {
    "count by 1,000 keys": "keyed-count 100000000 1000",
    "count by 1,000,000 keys": "keyed-count 50000000 1000000",
    "running word count": "wordcount-compact TEXT",
    "the same with `String`": "wordcount TEXT",
    "word totals": "word-totals TEXT",
    "four maps and a filter": "chain 200000000",
    "sliding sums": "sliding-sum 40000000 10000",
    "a join": "join 5000000",
}


def race(text: Path, runs: int) -> None:
    print("| job | plain loop | timely | Renoir | Pondskater | ratio |\n|---|--:|--:|--:|--:|--:|")
    for name, job in JOBS.items():
        arguments = [text if word == "TEXT" else word for word in job.split()]
        programs = [PEERS / "plain-loop", PEERS / "on-timely", PEERS / "on-renoir", YARDSTICK]
        answer = run([programs[0], *arguments]).output
        contenders = [checked([program, *arguments], answer) for program in programs]
        if job.startswith("sliding-sum"):  # Renoir starts each key's windows at its first event, so its rows differ
            contenders[2] = timed([programs[2], *arguments])
        times = medians(contenders, runs)
        cells = " | ".join(f"{seconds:.2f} s" for seconds in times)
        print(f"| {name} | {cells} | {min(times[1:3]) / times[3]:.1f}× |", flush=True)


def watching(text: Path, runs: int) -> None:
    print("| job | unwatched | watched | cost |\n|---|--:|--:|--:|")
    for name, job in JOBS.items():
        command: Command = [YARDSTICK, *(text if word == "TEXT" else word for word in job.split())]
        plain, watched = medians([timed(["env", *extra, *command]) for extra in ([], ["WATCHED=1"])], runs)
        print(f"| {name} | {plain:.3f} s | {watched:.3f} s | {watched / plain - 1:.1%} |", flush=True)


def on_two_processes(program: Path, arguments: Command, answer: str, **settings: str) -> Callable[[], float]:
    """The seconds of a job on two processes of one thread, less those of an empty job."""

    def once(arguments: Command) -> Run:
        environments = [{"PROCESSES": "2"}] if program == YARDSTICK else [{"PROCESS": "0"}, {"PROCESS": "1"}]
        start, children = time.monotonic(), []
        for extra in environments:
            environment = os.environ | extra | settings
            children.append(subprocess.Popen([program, *arguments], env=environment, stdout=subprocess.PIPE, text=True))
            time.sleep(0.03)  # timely then always waits its one second for a connection, not by chance
        parts = re.findall(r"rows=(\d+) sum=(\d+)", "".join(child.communicate()[0] for child in children))
        rows, total = (sum(int(part[column]) for part in parts) % 2**64 for column in (0, 1))
        return Run(time.monotonic() - start, f"rows={rows} sum={total}\n")

    def seconds() -> float:
        result = once(arguments)
        if result.output != answer:
            sys.exit(f"{program} {arguments} gave {result.output}; the right answer is {answer}")
        return result.seconds - min(once(["keyed-count", "0", "1"]).seconds for _ in range(2))

    return seconds


def cluster_race(text: Path, runs: int) -> None:
    print("| job | timely | Renoir | Pondskater | ratio | with TLS |\n|---|--:|--:|--:|--:|--:|")
    for name in ("count by 1,000,000 keys", "running word count"):
        arguments = [text if word == "TEXT" else word for word in JOBS[name].split()]
        answer = run([PEERS / "plain-loop", *arguments]).output
        programs = [PEERS / "on-timely", PEERS / "on-renoir", YARDSTICK]
        contenders = [on_two_processes(program, arguments, answer) for program in programs]
        *times, tls = medians([*contenders, on_two_processes(YARDSTICK, arguments, answer, TLS="1")], runs)
        cells = " | ".join(f"{seconds:.2f} s" for seconds in times)
        print(f"| {name} | {cells} | {min(times[:2]) / times[2]:.1f}× | {tls:.2f} s |", flush=True)


def connections(pid: int) -> int:
    own = {path.readlink().name for path in Path(f"/proc/{pid}/fd").iterdir()}
    sockets = (line.split() for line in Path(f"/proc/{pid}/net/tcp").read_text().splitlines())
    return sum(f"socket:[{fields[9]}]" in own for fields in sockets if fields[3] == "01")


def growth(text: Path, seconds: float = 5) -> None:
    """A running word count on hosts of two threads, whose output is read at 20 MB a second."""
    print("| hosts | connections of each | the largest host | the master |\n|--:|--:|--:|--:|")
    for count in (2, 4, 8, 16):
        command: Command = [PONDSKATER, "run", "wordcount", text, "--running", "--threads=2", f"--processes={count}"]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as job:
            assert job.stdout
            sizes = []
            for stretch in (seconds, 9 * seconds if count == 4 else 0):
                for _ in range(int(stretch * 100)):
                    job.stdout.read(200_000)
                    time.sleep(0.01)
                hosts = [int(pid) for pid in Path(f"/proc/{job.pid}/task/{job.pid}/children").read_text().split()]
                sizes.append(max(map(high_water_megabytes, hosts)))
            later = f" ({sizes[1]:.0f} MB after ten times as long)" if count == 4 else ""
            master = high_water_megabytes(job.pid)
            print(f"| {count} | {connections(hosts[0])} | {sizes[0]:.0f} MB{later} | {master:.0f} MB |", flush=True)


def idle_percent(command: Command, seconds: float = 5) -> float:
    def cpu_seconds(pid: int) -> float:
        return sum(int(path.read_text().split()[0]) for path in Path(f"/proc/{pid}/task").glob("*/schedstat")) / 1e9

    with subprocess.Popen(command, stdin=subprocess.PIPE) as job:
        time.sleep(0.5)
        before = cpu_seconds(job.pid)
        time.sleep(seconds)
        return (cpu_seconds(job.pid) - before) / seconds * 100


def command_line(text: Path, tenfold: Path, runs: int) -> None:
    wordcount: Command = [PONDSKATER, "run", "wordcount"]
    commands: list[Command] = [[PEERS / "plain-loop", "word-totals", text], [*wordcount, text], [*wordcount, "-"]]
    plain, ours, empty = medians([timed(command) for command in commands], runs)
    print(f"wordcount, 200 MB: {ours:.2f} s, {plain / ours:.1f}× the plain loop's {plain:.2f} s")
    small, large = (peak_megabytes([*wordcount, file]) for file in (text, tenfold))
    print(f"its memory: {small:.0f} MB; on 2 GB: {large:.0f} MB")
    print(f"an empty job: {empty * 1e3:.1f} ms")
    print(f"an idle job: {idle_percent([*wordcount, '-']):.2f}% of a core")
    print(f"latency: {run([PEERS / 'latency']).output}", end="")


def repeated(source: Path, size: int, folder: Path) -> Path:
    """A file of about `size` bytes, made of copies of `source`."""
    text, path = source.read_bytes().removeprefix(b"\xef\xbb\xbf"), folder / f"{size}.txt"
    with path.open("wb") as file:
        file.writelines(text for _ in range(max(1, size // len(text))))
        os.fsync(file.fileno())
    return path


def main() -> None:
    def text(size: int = 200_000_000) -> Path:
        return repeated(options.text, size, folder)

    def marc() -> None:
        tenth, whole = (repeated(options.catalogue, size, folder) for size in (200_000_000, 2_000_000_000))
        catalogues.report(options.catalogue, tenth, whole, options.runs)

    parts: dict[str, Callable[[], None]] = {
        "race": lambda: race(text(), options.runs),
        "cluster": lambda: cluster_race(text(), options.runs),
        "width": lambda: width.report(folder, options.runs),
        "records": lambda: records.files(folder, options.runs),
        "connectors": lambda: connectors.report(folder, options.runs),
        "marc": marc,
        "nexmark": records.nexmark,
        "skew": lambda: skew.report(options.runs),
        "recovery": lambda: recovery.report(folder, options.runs),
        "queue": lambda: queues.report(options.runs),
        "streams": lambda: streams.report(folder, options.runs),
        "dashboard": lambda: watching(text(), options.runs),
        "growth": lambda: growth(text()),
        "command-line": lambda: command_line(text(), text(2_000_000_000), options.runs),
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("text", type=Path)
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--catalogue", type=Path, default=ROOT / "samples/catalogue.mrc", help="a MARC21 file")
    parser.add_argument("--only", choices=parts, nargs="+", default=parts)
    options = parser.parse_args()
    build = ["cargo", "build", "--quiet", "--release"]
    subprocess.run([*build, "--bins", "--example", "yardstick"], cwd=ROOT, check=True)
    subprocess.run(build, cwd=ROOT / "benchmarks", check=True)
    for part in options.only:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            parts[part]()


if __name__ == "__main__":
    main()
