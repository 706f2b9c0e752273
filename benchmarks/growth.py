"""Measures the daemon at a usual size and at ten times that.

CORPORA holds the folder sa, with an index. Run it as root, with Debian's postfix and iproute2.
"""

import argparse
import json
import os
import random
import re
import resource
import socket
import statistics
import string
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import machine
from installation import PORT, Installation, send, start_sink
from machine import p99, print_table, seconds_of

from spamfilter.mail.text import with_crlf
from spamfilter.tools.evaluation.index import Listed, read_index

SENT_MESSAGES = 1_500
LARGE_MESSAGES = 10
CONNECTIONS = 1_000
EDITS = 10
ENTRIES_A_COMMAND = 20_000  # or its words would be too many for the kernel
PARTS = ("rules", "lists", "edits", "lessons", "large", "connections")

Row = list[object]


def served(site: Installation, mail: Sequence[bytes]) -> Row:
    with ExitStack() as stack:
        start_up = seconds_of(lambda: site.serve(stack))
        before = machine.cpu_seconds(site.processes)
        for raw in mail:
            send(raw)
        cpu = (machine.cpu_seconds(site.processes) - before) / len(mail)
        return [start_up, 1_000 * cpu, machine.memory_mib(site.processes)]


def by_rules(site: Installation, mail: Sequence[bytes]) -> Iterator[Row]:
    """Each rule looks for two words of real mail near each other, in any case."""
    words = sorted(
        {word.decode() for raw in mail for word in raw.split() if word.isalpha() and len(word) > 4}
    )
    for count in (100, 1_000):
        pairs = (random.Random(number).sample(words, 2) for number in range(count))
        patterns = (rf"(?i)\b{first}\b.{{0,20}}\b{second}\b" for first, second in pairs)
        rules = [
            {"name": f"R{n}", "body": pattern, "points": 1} for n, pattern in enumerate(patterns)
        ]
        (site.home / "rules.yaml").write_text(json.dumps({"rules": rules}))
        site.configure(rules={"shipped": False, "paths": ["rules.yaml"]})
        yield [f"{count:,} rules", *served(site, mail)]


def by_list_entries(site: Installation, mail: Sequence[bytes]) -> Iterator[Row]:
    for count in (10_000, 100_000):
        forms = ("user{0}@host.example", "host{0}.example", "10.{1}.{2}.0/24")
        entries = (forms[n % 3].format(n, *divmod(n // 3, 256)) for n in range(count))
        (site.home / "blocked").write_text("\n".join(entries))
        site.configure(lists={"block": ["blocked"]})
        yield [f"{count:,} list entries", *served(site, mail)]


def by_stored_entries(mail: Sequence[bytes]) -> Iterator[Row]:
    """How long mail waits while entries are added one by one."""

    def add_entries() -> None:
        for number in range(EDITS):
            site.run("block", f"new{number}.example")
        time.sleep(1)  # until the daemon has seen the last

    for count in (0, 200_000):
        with tempfile.TemporaryDirectory() as home, ExitStack() as stack:
            site = Installation(Path(home))
            for first in range(0, count, ENTRIES_A_COMMAND):
                site.run("block", *(f"host{first + n}.example" for n in range(ENTRIES_A_COMMAND)))
            start_up = seconds_of(partial(site.serve, stack))
            for raw in mail:
                send(raw)
            waits, _ = beside(add_entries, site, mail)
            yield [f"{count:,}", start_up, len(waits), 1_000 * p99(waits), 1_000 * max(waits)]


def by_lessons(listed: Sequence[Listed], mail: Sequence[bytes]) -> Iterator[Row]:
    """The corpus is taught ten times, each time with other words."""
    with tempfile.TemporaryDirectory() as home:
        site = Installation(Path(home))
        for rounds in (range(1), range(1, 10)):
            files = [write_varied(entry, shift, site.home) for shift in rounds for entry in listed]
            folders = ("--spam", site.home / "spam", "--ham", site.home / "ham")
            importing = seconds_of(partial(site.run, "learn", *folders)) / len(files)
            spam = [file for file in files if file.parent.name == "spam"]
            corrections = [
                seconds_of(partial(site.run, "learn", "--ham", path)) for path in spam[:5]
            ]
            for file in files:
                file.unlink()
            stats = json.loads(site.run("stats", "--json"))
            counts = (f"{sum(stats[key].values()):,}" for key in ("lessons", "counted"))
            size = sum(file.stat().st_size for file in site.home.glob("*.db*")) / 2**20
            correction = statistics.median(corrections)
            yield [*counts, *served(site, mail), 1_000 * importing, correction, size]


def write_varied(message: Listed, shift: int, home: Path) -> Path:
    """The letters of each longer word are moved along the alphabet."""
    letters = string.ascii_lowercase.encode()
    shifted = bytes.maketrans(letters, letters[shift:] + letters[:shift])
    raw = re.sub(
        rb" [a-z]{5,}(?= )", lambda found: found[0].translate(shifted), message.path.read_bytes()
    )
    file = home / message.label / f"{shift}-{message.path.name}"
    file.parent.mkdir(exist_ok=True)
    file.write_bytes(raw.replace(b"\nSubject:", b"\nSubject: %d" % shift, 1))
    return file


def beside(
    disturb: Callable[[], object], site: Installation, mail: Sequence[bytes]
) -> tuple[list[float], float]:
    """The waits of small mail, and the most memory. The disturbance has a process of its own."""
    if not (child := os.fork()):
        try:
            disturb()
            os._exit(0)
        finally:
            os._exit(1)
    waits, peak = [], 0.0
    while not (ended := os.waitpid(child, os.WNOHANG))[0]:
        waits += [seconds_of(partial(send, raw)) for raw in random.sample(mail, 10)]
        peak = max(peak, machine.memory_mib(site.processes))
    if ended[1]:
        raise SystemExit("an edit, a large message or a connection was turned away")
    return waits, peak


def send_large(megabytes: float, is_text: bool, mail: Sequence[bytes]) -> None:
    size = int(megabytes * 1_000_000)
    text = b"".join(mail).replace(b"\r\n--b", b"")
    kind = "text/plain" if is_text else "application/pdf\r\nContent-Transfer-Encoding: base64"
    content = text * (size // len(text) + 1) if is_text else (b"QUJD" * 19 + b"\r\n") * (size // 78)
    head = "Subject: Large\r\nContent-Type: multipart/mixed; boundary=b\r\n\r\n--b\r\n\r\nSee this"
    raw = (
        f"{head}\r\n--b\r\nContent-Type: {kind}\r\n\r\n".encode()
        + content[:size]
        + b"\r\n--b--\r\n"
    )
    for _ in range(LARGE_MESSAGES):
        send(raw)


def hold_connections(are_slow: bool) -> None:
    """Slow ones are in the middle of a message, and send a line each second."""
    with ExitStack() as stack:
        address = ("127.0.0.1", PORT)
        links = [stack.enter_context(socket.create_connection(address)) for _ in range(CONNECTIONS)]
        replies = [link.makefile("rb") for link in links]
        opening = b"HELO a\r\nMAIL FROM:<a@example.org>\r\nRCPT TO:<b@example.test>\r\nDATA\r\n"
        steps = [opening, *[b"Slowly\r\n"] * 5, b".\r\n"] if are_slow else [b""] * 7
        for text in (*steps, b"QUIT\r\n"):
            for link in links:
                link.sendall(text)
            time.sleep(1)
        expected = b"220 250 250 250 354 250 221" if are_slow else b"220 221"
        if any([line[:3] for line in reply] != expected.split() for reply in replies):
            raise RuntimeError("refused")


def disturbed(site: Installation, mail: Sequence[bytes], parts: Sequence[str]) -> Iterator[Row]:
    disturbances = {"Nothing": partial(time.sleep, 5)}
    for kind in ("attachment", "text") if "large" in parts else ():
        for megabytes in (2.5, 25):
            disturbances[f"{megabytes} MB of {kind}"] = partial(
                send_large, megabytes, kind == "text", mail
            )
    for kind in ("idle", "slow") if "connections" in parts else ():
        disturbances[f"{CONNECTIONS:,} {kind} connections"] = partial(
            hold_connections, kind == "slow"
        )
    site.configure()
    with ExitStack() as stack:
        site.serve(stack)
        for raw in mail * 2:
            send(raw)
        for name, disturb in disturbances.items():
            waits, peak = beside(disturb, site, mail)
            yield [name, len(waits), 1_000 * statistics.median(waits), 1_000 * p99(waits), peak]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path, metavar="CORPORA")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    given = parser.parse_args()
    machine.enter_private_network()
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    listed = read_index(given.corpora / "sa/index")
    sent = random.Random(0).sample(listed[1::2], SENT_MESSAGES)
    mail = [with_crlf(entry.path.read_bytes()) for entry in sent]
    usual = ["Start-up, s", "CPU a message, ms", "PSS, MiB"]
    with tempfile.TemporaryDirectory() as home, ExitStack() as stack:
        start_sink(stack)
        site = Installation(Path(home))
        site.learn(listed[::2])
        for part, rows in (("rules", by_rules), ("lists", by_list_entries)):
            if part in given.parts:
                print_table(["With", *usual], rows(site, mail))
        if "edits" in given.parts:
            heads = ["Stored entries", "Start-up, s", "Messages", "p99, ms", "Longest, ms"]
            print_table(heads, by_stored_entries(mail))
        if "lessons" in given.parts:
            heads = [
                "Lessons",
                "Counted",
                *usual,
                "Import, ms each",
                "A correction, s",
                "On disk, MiB",
            ]
            print_table(heads, by_lessons(listed, mail))
        if {"large", "connections"} & set(given.parts):
            heads = ["Meanwhile", "Small messages", "Median, ms", "p99, ms", "Peak PSS, MiB"]
            print_table(heads, disturbed(site, mail, given.parts))


if __name__ == "__main__":
    main()
