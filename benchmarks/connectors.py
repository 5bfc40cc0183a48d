"""`convert` into and out of each kind of file and service that can be set up here."""

import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from measure import PEERS, PONDSKATER, Command, medians, run

ROWS = 2_000_000
CONVERT: Command = [PONDSKATER, "run", "convert", "--threads=2"]


@contextmanager
def tcp_server(serve: Callable[[socket.socket], object]) -> Iterator[str]:
    def accept() -> None:
        while True:
            try:
                connection, _ = listener.accept()
            except OSError:
                return
            with connection:
                serve(connection)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=accept, daemon=True).start()
        yield f"tcp://127.0.0.1:{listener.getsockname()[1]}"


@contextmanager
def redis_server(folder: Path) -> Iterator[int]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = ["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", ""]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL) as server:
        try:
            time.sleep(0.5)
            yield port
        finally:
            server.terminate()


def row(name: str, rows: Path, target: str, source: str, clear: Callable[[], object], runs: int) -> None:
    def write() -> float:
        clear()
        return run([*CONVERT, rows, f"--output={target}"]).seconds

    def read(stdout: int = subprocess.DEVNULL) -> bytes:
        return subprocess.run([*CONVERT, source, *options], stdout=stdout, check=True).stdout

    def reading() -> float:
        start = time.monotonic()
        read()
        return time.monotonic() - start

    options = ["--format=jsonl"] if source.startswith("tcp:") else []
    times = medians([write, reading], runs)
    if read(subprocess.PIPE).count(b"\n") != ROWS:
        sys.exit(f"{name}: not every row came back")
    print(f"| {name} | {' | '.join(f'{ROWS / seconds / 1e6:.1f}' for seconds in times)} |", flush=True)


def report(folder: Path, runs: int) -> None:
    def swallow(connection: socket.socket) -> None:
        while connection.recv(1 << 20):
            pass

    def give(connection: socket.socket) -> None:
        with rows.open("rb") as file:
            connection.sendfile(file)

    rows = folder / "sales.jsonl"
    with rows.open("wb") as file:
        subprocess.run([PEERS / "ready", "make", rows.name, str(ROWS)], stdout=file, check=True)
    print("| millions of rows a second | written | read |\n|---|--:|--:|")
    for ending in ("jsonl", "csv", "jsonl.zst", "jsonl.gz", "parquet"):
        path = folder / f"out.{ending}"
        row(f"`.{ending}`", rows, str(path), str(path), partial(path.unlink, missing_ok=True), runs)
    with tcp_server(swallow) as target, tcp_server(give) as source:
        row("TCP", rows, target, source, lambda: None, runs)
    with redis_server(folder) as port:
        stream = f"redis://127.0.0.1:{port}/sales"
        row("Redis", rows, stream, stream, partial(run, ["redis-cli", "-p", str(port), "del", "sales"]), runs)
