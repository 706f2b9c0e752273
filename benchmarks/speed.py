"""Compares the daemon's whole job (receive, scan, relay) with the other filters' scans alone.

CORPORA holds the folders sa, inbox, recent-spam and recent-ham, each with an index. Run it as root,
with Debian's postfix, bogofilter, spamassassin, spamd, rspamd, redis-server and iproute2 installed.
For rspamd alone, give `--peers rspamd --parts mail milter memory`.
"""

import argparse
import random
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import machine
from installation import PORT, SINK_PORT, Installation, send, start_sink
from machine import p99, print_table, seconds_of
from milter_client import MILTER_PORT, by_milter
from peers import PEERS, Rspamd

from spamfilter.daemon.recorder import BATCH_SECONDS
from spamfilter.mail.text import with_crlf
from spamfilter.tools.evaluation.index import Listed, read_index

# The filters take turns, so that a busy moment of the machine falls on all of them.
MESSAGES_A_TURN = 100
SPAMASSASSIN_TAKES_ONE_IN = 10  # or it would take half an hour
FLOOR_MESSAGES = 3_000
LOAD_MESSAGES = 5_000
COLD_STARTS = 7
MEMORY_LESSONS = MEMORY_MESSAGES = 1_000
PARTS = ("mail", "milter", "memory", "workers", "cold", "import")


@dataclass
class Contender:
    name: str
    servers: list[int]
    submit: Callable[[bytes], object]
    learn: Callable[[Sequence[Listed]], None]
    takes_one_in: int = 1
    lessons: int = 0
    teaching_seconds: float = 0.0
    waits: list[float] = field(default_factory=list)
    cpu_seconds: float = 0.0

    @property
    def processes(self) -> list[int]:
        return [pid for server in self.servers for pid in (server, *machine.family(server))]

    def cpu_of(self, work: Callable[[], object]) -> float:
        def used() -> float:
            return machine.cpu_seconds(self.processes) + machine.commands_cpu_seconds()

        before = used()
        work()
        return used() - before

    def teach(self, lessons: Sequence[Listed]) -> None:
        own = lessons[:: self.takes_one_in]
        self.teaching_seconds += self.cpu_of(lambda: self.learn(own))
        self.lessons += len(own)

    def take(self, mail: Sequence[bytes]) -> None:
        """Counts the CPU of commands. That of servers is for the caller to add."""
        waits = (seconds_of(partial(self.submit, raw)) for raw in mail[:: self.takes_one_in])
        before = machine.commands_cpu_seconds()
        self.waits.extend(waits)
        self.cpu_seconds += machine.commands_cpu_seconds() - before

    def figures(self) -> list[float | None]:
        return [
            1_000 * self.cpu_seconds / len(self.waits),
            1_000 * statistics.median(self.waits),
            1_000 * p99(self.waits),
            len(self.waits) / sum(self.waits),
            machine.memory_mib(self.processes) or None,
        ]


def new_home(stack: ExitStack) -> Path:
    return Path(stack.enter_context(tempfile.TemporaryDirectory()))


def start_peer(name: str, stack: ExitStack, **options: object) -> Contender:
    peer = PEERS[name](new_home(stack), stack, **options)

    def learn(lessons: Sequence[Listed]) -> None:
        for lesson in lessons:
            peer.learn(lesson.label, lesson.path.read_bytes())

    one_in = SPAMASSASSIN_TAKES_ONE_IN if name == "SpamAssassin" else 1
    return Contender(name, peer.servers, peer.score, learn, one_in)


def smtp_source(port: int, messages: int, size: int, sessions: int = 1) -> None:
    options = (
        f"-s {sessions} -m {messages} -l {size} -M localhost -f a@example.org -t b@example.test"
    )
    subprocess.run(["smtp-source", *options.split(), f"127.0.0.1:{port}"], check=True)


def floor(sink: int, size: int) -> list[float | None]:
    """What it costs just to receive mail of this size, in C. Its latency is a mean."""
    before = machine.cpu_seconds([sink])
    each = seconds_of(lambda: smtp_source(SINK_PORT, FLOOR_MESSAGES, size)) / FLOOR_MESSAGES
    cpu = (machine.cpu_seconds([sink]) - before) / FLOOR_MESSAGES
    return [1_000 * cpu, 1_000 * each, None, 1 / each, machine.memory_mib([sink])]


def take_turns(mail: Sequence[bytes], contenders: Sequence[Contender]) -> None:
    """A server's CPU counts throughout, since it may write its history after its turn."""
    for contender in contenders:
        contender.waits, contender.cpu_seconds = [], -machine.cpu_seconds(contender.processes)
    for start in range(0, len(mail), MESSAGES_A_TURN):
        for contender in contenders:
            contender.take(mail[start : start + MESSAGES_A_TURN])
    time.sleep(2 * BATCH_SECONDS)
    for contender in contenders:
        contender.cpu_seconds += machine.cpu_seconds(contender.processes)


def compare(title: str, mail: Sequence[bytes], contenders: Sequence[Contender], sink: int) -> None:
    take_turns(mail, contenders)
    figures = {contender.name: contender.figures() for contender in contenders}
    figures["The floor"] = floor(sink, sum(map(len, mail)) // len(mail))
    ours = figures.pop("spamfilter")
    rows: list[list[object]] = [["spamfilter", *ours]]
    for name, theirs in figures.items():
        ratios = (
            own / other if own and other else None for own, other in zip(ours, theirs, strict=True)
        )
        rows += [[name, *theirs], ["our ratio", *ratios]]
    heads = ["CPU, ms", "Median, ms", "p99, ms", "Messages a second", "PSS, MiB"]
    print_table([title, *heads], rows)


def start_taught(
    site: Installation, peers: Sequence[Contender], lessons: Sequence[Listed], stack: ExitStack
) -> list[Contender]:
    """spamfilter, and then the peers."""
    everyone = [Contender("spamfilter", [], send, site.learn), *peers]
    for contender in everyone:
        contender.teach(lessons)
    site.serve(stack)
    everyone[0].servers = site.servers
    return everyone


def compare_all(corpora: Path, listed: Sequence[Listed], names: Sequence[str], sink: int) -> None:
    """The even messages of `sa` are taught; the odd ones are sent, and then taught too."""
    recent = read_index(corpora / "recent-spam/index") + read_index(corpora / "recent-ham/index")
    random.Random(0).shuffle(recent)
    inbox = read_index(corpora / "inbox/index")
    with ExitStack() as stack:
        peers = [start_peer(name, stack) for name in names]
        everyone = start_taught(Installation(new_home(stack)), peers, listed[::2], stack)
        for title, sent in (("`sa`", listed[1::2]), ("`inbox`", inbox), ("Recent mail", recent)):
            compare(title, contents(sent), everyone, sink)
        for contender in everyone:
            contender.teach(listed[1::2])
        costs = [1_000 * contender.teaching_seconds / contender.lessons for contender in everyone]
        rows = (
            [contender.name, cost, costs[0] / cost, machine.memory_mib(contender.processes) or None]
            for contender, cost in zip(everyone, costs, strict=True)
        )
        print_table(["Teaching `sa`", "CPU, ms", "Our ratio", "PSS afterwards, MiB"], rows)


def compare_milters(listed: Sequence[Listed], sink: int) -> None:
    with ExitStack() as stack:
        site = Installation(new_home(stack), milter={"listen": MILTER_PORT})
        peers = [start_peer("rspamd", stack, own=Rspamd.AS_MILTER)]
        ours, theirs = start_taught(site, peers, listed[::2], stack)
        ours.submit, theirs.submit = by_milter, partial(by_milter, port=Rspamd.MILTER_PORT)
        compare("`sa`, by milter", contents(listed[1::2]), [ours, theirs], sink)


def compare_memory(listed: Sequence[Listed]) -> None:
    """A small site's, just after its mail."""
    drawn = random.Random(0).sample(listed, len(listed))
    with ExitStack() as stack:
        site, peers = Installation(new_home(stack)), [start_peer("rspamd", stack)]
        everyone = start_taught(site, peers, drawn[:MEMORY_LESSONS], stack)
        take_turns(contents(drawn[-MEMORY_MESSAGES:]), everyone)
        ours, theirs = (machine.memory_mib(contender.processes) for contender in everyone)
    heads = ["Lessons", "spamfilter's PSS, MiB", "rspamd's, with Redis", "Our ratio"]
    print_table(heads, [[everyone[0].lessons, ours, theirs, ours / theirs]])


def by_workers(site: Installation, mail: Sequence[bytes]) -> Iterator[list[object]]:
    size = sum(map(len, mail)) // len(mail)
    for workers in (1, 2, 4):
        site.configure(workers=workers)
        with ExitStack() as stack:
            site.serve(stack)
            for raw in mail * workers:  # real mail is what fills a worker's caches
                send(raw)
            daemon, source = machine.cpu_seconds(site.processes), machine.commands_cpu_seconds()
            seconds = seconds_of(partial(smtp_source, PORT, LOAD_MESSAGES, size, sessions=20))
            daemon = machine.cpu_seconds(site.processes) - daemon
            source = machine.commands_cpu_seconds() - source
            share = f"{source / (source + daemon):.0%}"
            yield [workers, LOAD_MESSAGES / seconds, share, machine.memory_mib(site.processes)]
    site.configure()


def beside_import(site: Installation, lessons: Sequence[Listed], mail: Sequence[bytes]) -> None:
    with ExitStack() as stack:
        site.serve(stack)
        for _ in ("warming up", "measured"):
            quiet = [seconds_of(partial(send, raw)) for raw in mail]
        importing = stack.enter_context(ThreadPoolExecutor()).submit(site.learn, lessons)
        busy: list[float] = []
        while not importing.done():
            busy.append(seconds_of(partial(send, mail[len(busy) % len(mail)])))
        importing.result()
    rows = [
        [name, len(waits), 1_000 * p99(waits), 1_000 * max(waits)]
        for name, waits in (("No", quiet), ("Yes", busy))
    ]
    print_table(["An import runs", "Messages, none deferred", "p99, ms", "Longest, ms"], rows)


def cold_starts(site: Installation, message: Path) -> None:
    spamassassin = ["spamassassin", "--local", "--nocreate-prefs", str(message)]
    commands = {
        "`spamfilter check`": partial(site.run, "check", message),
        "`spamassassin --local`": partial(
            subprocess.run, spamassassin, capture_output=True, check=True
        ),
        "`spamfilter --help`": partial(site.run, "--help"),
    }
    rounds = [[seconds_of(command) for command in commands.values()] for _ in range(COLD_STARTS)]
    medians = map(statistics.median, zip(*rounds, strict=True))
    print_table(["From a cold process", "Seconds"], zip(commands, medians, strict=True))


def contents(listed: Sequence[Listed]) -> list[bytes]:
    return [with_crlf(entry.path.read_bytes()) for entry in listed]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path, metavar="CORPORA")
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=PEERS)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument(
        "--one-in", type=int, default=1, metavar="N", help="use every Nth message of sa only"
    )
    given = parser.parse_args()
    machine.enter_private_network()
    listed = read_index(given.corpora / "sa/index")[:: given.one_in]
    mail = contents(listed[1::2])
    with tempfile.TemporaryDirectory() as home, ExitStack() as stack:
        sink, site = start_sink(stack), Installation(Path(home))
        if "mail" in given.parts:
            compare_all(given.corpora, listed, given.peers, sink)
        if "milter" in given.parts:
            compare_milters(listed, sink)
        if "memory" in given.parts:
            compare_memory(listed)
        if {"workers", "cold", "import"} & set(given.parts):
            site.learn(listed[::2])
        if "workers" in given.parts:
            heads = ["Workers", "Messages a second", "`smtp-source`'s share of CPU", "PSS, MiB"]
            print_table(heads, by_workers(site, mail))
        if "cold" in given.parts:
            cold_starts(site, listed[-1].path)
        if "import" in given.parts:  # last, since it changes the store
            beside_import(site, listed[1::2], mail)


if __name__ == "__main__":
    main()
