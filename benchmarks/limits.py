"""Sends mail that is made to be slow or large to a daemon whose memory is capped.

Run it as root, with Debian's postfix and iproute2. It fails if a message misses a target.
"""

import argparse
import re
import resource
import socket
import sys
import tempfile
import threading
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

import machine
from installation import PORT, Installation, send, start_sink
from milter_client import MILTER_PORT, by_milter
from slow_mail import LARGEST, NEEDLE, SLOW_MAIL, filled, header, mixed, numbered, texts
from ways_in import SPAMD_PORT

from spamfilter.servers.services import MAX_RECIPIENTS

MAX_SECONDS = 3.0
MAX_MIB = 400  # without the sandbox, which has a limit of its own
# What ends a run that has gone wrong. The kernel enforces the first, for each process.
CAP_BYTES = 512 << 20
CAP_SECONDS = 60
LIST_ENTRIES = 10_000

# Sends a message, and returns the seconds from its end to the answer.
Sending = Callable[[], float]


class Result(NamedTuple):
    seconds: float
    cpu_seconds: float
    mib: float
    sandbox_mib: float
    name: str
    fault: str


def by_proxy(raw: bytes, recipients: int = 1) -> float:
    stuffed = raw.replace(b"\r\n.", b"\r\n..")
    commands = [b"EHLO localhost", b"MAIL FROM:<ann@example.org>"]
    commands += [b"RCPT TO:<user%d@example.test>" % number for number in range(recipients)]
    with socket.create_connection(("127.0.0.1", PORT)) as link, link.makefile("rb") as stream:

        def expect(code: bytes | tuple[bytes, ...]) -> None:
            while (line := stream.readline())[3:4] == b"-":
                pass
            if not line.startswith(code):
                raise RuntimeError(f"the proxy answered {line!r}")

        expect(b"220")
        for command in [*commands, b"DATA"]:
            link.sendall(command + b"\r\n")
            expect(b"354" if command == b"DATA" else b"250")
        link.sendall(stuffed)
        link.sendall(b"\r\n.\r\n")
        return machine.seconds_of(
            partial(expect, (b"250", b"550 5.7.1 Message refused: it has too many parts"))
        )


def compressed(raw: bytes, times: int = 1, status: bytes = b"0") -> Sending:
    packer = zlib.compressobj()
    data = b"".join([*(packer.compress(raw) for _ in range(times)), packer.flush()])
    head = b"PROCESS SPAMC/1.5\r\nCompress: zlib\r\nContent-length: %d\r\n\r\n" % len(data)

    def ask() -> None:
        with socket.create_connection(("127.0.0.1", SPAMD_PORT)) as link:
            link.sendall(head + data)
            with link.makefile("rb") as stream:
                if (line := stream.readline()).split()[1:2] != [status]:
                    raise RuntimeError(f"spamd answered {line!r}")
                while stream.read(1 << 20):
                    pass

    return partial(machine.seconds_of, ask)


def by_milter_whole(raw: bytes) -> Sending:
    return partial(machine.seconds_of, partial(by_milter, raw))


def cases() -> Iterator[tuple[str, str, Callable[[], Sending]]]:
    """Each is built only when its turn comes."""
    for kind, builders in SLOW_MAIL.items():
        for name, build in builders.items():
            yield kind, name, lambda build=build: partial(by_proxy, build())
    size = SLOW_MAIL["Size"]
    links = partial(texts, numbered(b"http://" + b"a." * 100 + b"h%d.example ", 500_000))
    for name, build in {
        "plain": mixed,
        "links": links,
        "authors": SLOW_MAIL["Header"]["authors"],
    }.items():
        yield "Recipients", name, lambda build=build: partial(by_proxy, build(), MAX_RECIPIENTS)
    for name in ("text", "empty lines", "bare line ends"):
        yield "spamd, compressed", name, lambda name=name: compressed(size[name]())
    yield "spamd, compressed", "refused", lambda: compressed(bytes(LARGEST), 10, b"65")
    yield "Milter", "text", lambda: by_milter_whole(size["text"]())
    yield "Milter", "verdicts", lambda: by_milter_whole(header(filled(b"X-Spam-A:\r\n", 1_000_000)))


@contextmanager
def watching_memory(site: Installation) -> Iterator[list[tuple[float, float]]]:
    """Of the daemon, and of its sandbox."""
    samples: list[tuple[float, float]] = []
    is_over = threading.Event()

    def watch() -> None:
        while not (samples and is_over.wait(0.05)):
            sandbox = machine.sandboxed(processes := site.processes)
            others = [pid for pid in processes if pid not in sandbox]
            samples.append((machine.memory_mib(others), machine.memory_mib(sandbox)))

    (watcher := threading.Thread(target=watch)).start()
    try:
        yield samples
    finally:
        is_over.set()
        watcher.join()


def measure(site: Installation, name: str, sending: Sending) -> Result:
    log = site.home / "log"
    logged, before = log.stat().st_size, machine.cpu_seconds(site.processes)
    with watching_memory(site) as samples:
        seconds = sending()
    cpu_seconds = machine.cpu_seconds(site.processes) - before
    said = log.read_bytes()[logged:]
    send(mixed())  # raises unless it passes
    mib, sandbox_mib = map(max, zip(*samples, strict=True))
    faults = {
        "slow": seconds > MAX_SECONDS,
        "large": mib > MAX_MIB,
        "not scanned": not re.search(rb"NEEDLE\(|refused a request: a message of over", said),
    }
    fault = ", ".join(word for word, is_so in faults.items() if is_so)
    time.sleep(0.1)  # for the worker to let go of the message
    return Result(seconds, cpu_seconds, mib, sandbox_mib, name, fault)


def install(home: Path) -> Installation:
    (home / "needle.yaml").write_text(
        f"rules: [{{name: NEEDLE, body: {NEEDLE.decode()}, points: 1}}]"
    )
    (home / "list.txt").write_text("".join(f"d{n}.example\n" for n in range(LIST_ENTRIES)))
    return Installation(
        home,
        milter={"listen": MILTER_PORT},
        spamd={"listen": SPAMD_PORT},
        rules={"paths": ["needle.yaml"]},
        lists={"block": ["list.txt"], "block_urls": ["list.txt"]},
        thresholds={"reject": None},
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="?", default="", help="a pattern for 'Kind: name'")
    given = parser.parse_args()
    machine.enter_private_network()
    socket.setdefaulttimeout(CAP_SECONDS)
    results: dict[str, list[Result]] = {}
    with tempfile.TemporaryDirectory() as home, ExitStack() as stack:
        start_sink(stack)
        site = install(Path(home))
        site.serve(stack)
        for process in site.processes:
            resource.prlimit(process, resource.RLIMIT_DATA, (CAP_BYTES, CAP_BYTES))
        for kind, name, prepare in cases():
            if re.search(given.only, f"{kind}: {name}"):
                results.setdefault(kind, []).append(run := measure(site, name, prepare()))
                figures = f"{run.seconds:.2f} s, {run.cpu_seconds:.2f} s of CPU, {run.mib:.0f} MiB"
                print(f"{kind}: {name}: {figures} {run.fault}", file=sys.stderr)
    machine.print_table(
        ["Kind", "Messages", "The slowest", "Answer, s", "Most CPU, s", "Peak PSS, MiB", "Sandbox"],
        (
            [
                kind,
                len(runs),
                max(runs).name,
                max(runs).seconds,
                max(run.cpu_seconds for run in runs),
                max(run.mib for run in runs),
                max(run.sandbox_mib for run in runs),
            ]
            for kind, runs in results.items()
        ),
    )
    if missed := [
        f"{kind}: {result.name}: {result.fault}"
        for kind in results
        for result in results[kind]
        if result.fault
    ]:
        sys.exit("\n".join(missed))


if __name__ == "__main__":
    main()
