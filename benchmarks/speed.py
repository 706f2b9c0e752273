"""Compares the daemon's whole job (receive, scan, relay) with rspamd's scan alone.

Both are taught the even messages of INDEX, and are then sent the odd ones, each on a new
connection. Run it as root, with Debian's postfix, rspamd, redis-server and iproute2 installed.
"""

import argparse
import os
import smtplib
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path

from machine import cpu_seconds, enter_private_network, family, memory_mib, start
from peers import Rspamd

from spamfilter.evaluation.index import Listed, read_index
from spamfilter.learners.protocol import Label
from spamfilter.mail.text import with_crlf

SPAMFILTER = [sys.executable, "-m", "spamfilter"]
PORT, SINK_PORT = 10025, 10026
WORKERS = 2

Figures = dict[str, float]


def measure(pids: list[int], submit: Callable[[bytes], object], mail: Sequence[bytes]) -> Figures:
    before = cpu_seconds(pids)
    waits = []
    for raw in mail:
        began = time.perf_counter()
        submit(raw)
        waits.append(time.perf_counter() - began)
    return {
        "CPU a message, ms": (cpu_seconds(pids) - before) / len(mail) * 1000,
        "Median latency, ms": statistics.median(waits) * 1000,
        "p99 latency, ms": statistics.quantiles(waits, n=100)[98] * 1000,
        "Memory (PSS), MiB": memory_mib(pids),
    }


def send(raw: bytes) -> None:
    with smtplib.SMTP("127.0.0.1", PORT, "localhost") as server:
        server.sendmail("sender@example.org", ["user@example.test"], raw)


def measure_spamfilter(lessons: Sequence[Listed], mail: Sequence[bytes]) -> Figures:
    with tempfile.TemporaryDirectory() as home, ExitStack() as stack:
        config = Path(home, "config.yaml")
        config.write_text(f"database: sqlite:///spamfilter.db\nworkers: {WORKERS}\n")
        command = [*SPAMFILTER, "--config", str(config)]
        for label in Label:
            paths = [lesson.path for lesson in lessons if lesson.label is label]
            if paths:
                learn = [*command, "learn", f"--{label}", *paths]
                subprocess.run(learn, check=True, stdout=subprocess.DEVNULL)
        start(stack, SINK_PORT, "smtp-sink", "-u", "nobody", f"127.0.0.1:{SINK_PORT}", 100)
        pid = start(stack, PORT, *command, "serve")
        for _ in range(WORKERS * 5):  # it listens a moment before its workers exist
            send(mail[0])
        return measure([pid, *family(pid)], send, mail)


def measure_rspamd(lessons: Sequence[Listed], mail: Sequence[bytes]) -> Figures:
    with tempfile.TemporaryDirectory() as home, ExitStack() as stack:
        rspamd = Rspamd(Path(home), stack)
        for lesson in lessons:
            rspamd.learn(lesson.label, lesson.path.read_bytes())
        return measure(list(family(os.getpid())), rspamd.score, mail)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("index", type=Path, nargs="+", metavar="INDEX")
    listed = [entry for index in parser.parse_args().index for entry in read_index(index)]
    enter_private_network()
    lessons, mail = listed[::2], [with_crlf(entry.path.read_bytes()) for entry in listed[1::2]]
    ours, theirs = measure_spamfilter(lessons, mail), measure_rspamd(lessons, mail)
    print("| | spamfilter | rspamd | Ratio |\n|---|---|---|---|")
    for name, value in ours.items():
        print(f"| {name} | {value:.2f} | {theirs[name]:.2f} | {value / theirs[name]:.2f} |")


if __name__ == "__main__":
    main()
