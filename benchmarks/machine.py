"""Starts and measures processes, in a network namespace that has only loopback."""

import os
import resource
import signal
import socket
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from itertools import chain
from pathlib import Path


def _proc(pid: int, pattern: str) -> list[str]:
    """Nothing, of a process that has ended meanwhile."""
    try:
        return [file.read_text() for file in Path(f"/proc/{pid}").glob(pattern)]
    except (FileNotFoundError, ProcessLookupError):
        return []


def family(pid: int) -> Iterator[int]:
    """Every live descendant of a process."""
    for listing in _proc(pid, "task/*/children"):
        for child in map(int, listing.split()):
            yield child
            yield from family(child)


def cpu_seconds(pids: list[int]) -> float:
    """CPU time of these processes and of the children that they have reaped."""
    own = sum(int(line.split()[0]) for pid in pids for line in _proc(pid, "task/*/schedstat")) / 1e9
    stats = (line.rpartition(")")[2].split() for pid in pids for line in _proc(pid, "stat"))
    return own + sum(int(ticks) for fields in stats for ticks in fields[13:15]) / os.sysconf(
        "SC_CLK_TCK"
    )


def commands_cpu_seconds() -> float:
    """CPU time of all the commands that have been run to their end."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def seconds_of(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def p99(waits: Sequence[float]) -> float:
    return statistics.quantiles(waits, n=100, method="inclusive")[98]


def print_table(heads: Sequence[object], rows: Iterable[Sequence[object]]) -> None:
    def cell(value: object) -> str:
        if isinstance(value, float):
            return f"{value:,.{2 if value < 10 else 1 if value < 100 else 0}f}"
        return "" if value is None else str(value)

    for row in chain([heads, ["---"] * len(heads)], rows):
        print(f"| {' | '.join(map(cell, row))} |", flush=True)
    print()


def sandboxed(pids: Iterable[int]) -> list[int]:
    """Those that read attachments."""
    return [pid for pid in pids if "attachments.jail" in "".join(_proc(pid, "cmdline"))]


def memory_mib(pids: list[int]) -> float:
    """Proportional set size: a page that several processes share counts once."""
    texts = (text for pid in pids for text in _proc(pid, "smaps_rollup") if text)
    return sum(int(t.split("\nPss:")[1].split()[0]) for t in texts) / 1024


def wait_until(ready: Callable[[], bool], what: str, seconds: int = 180) -> None:
    deadline = time.monotonic() + seconds
    while not ready():
        if time.monotonic() > deadline:
            sys.exit(f"gave up waiting for {what}")
        time.sleep(0.02)


def listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def start(stack: ExitStack, port: int, *command: object, log: Path = Path(os.devnull)) -> int:
    """Returns the process ID, once it listens."""
    words = [str(word) for word in command]
    with log.open("w") as output:
        process = subprocess.Popen(words, stdout=output, stderr=subprocess.STDOUT)
    stack.callback(process.wait)
    stack.callback(process.terminate)
    wait_until(lambda: listening(port), str(command[0]))
    return process.pid


def enter_private_network() -> None:
    if [name for _, name in socket.if_nameindex() if name != "lo"] and "ISOLATED" not in os.environ:
        command = ["unshare", "--net", sys.executable, *sys.orig_argv[1:]]
        os.execvpe("unshare", command, os.environ | {"ISOLATED": "1"})
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the servers stop too
