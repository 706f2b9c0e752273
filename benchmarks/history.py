"""What the history costs, and how it answers with a million rows.

CORPORA holds the folders sa, recent-spam and recent-ham, each with an index. Run it as root, with
Debian's postfix and iproute2 installed. It needs 10 GB of disk in $TMPDIR.
"""

import argparse
import random
import re
import statistics
import tempfile
import time
import urllib.request
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path
from urllib.parse import urlencode

import machine
from installation import PORT, Installation, send, start_sink
from machine import p99, print_table, seconds_of
from speed import Contender, contents, take_turns
from sqlalchemy import select

from spamfilter.accounts.access import Access
from spamfilter.config.web import WebSettings
from spamfilter.store import tables
from spamfilter.store.database import Store
from spamfilter.store.history import Line, Record, add_records, read_scan
from spamfilter.store.search import Query, find_events
from spamfilter.store.tallies import add_tallies
from spamfilter.tools.evaluation.index import read_index

OTHER_PORT, WEB_PORT = 10_035, 10_080
PASSWORD = "only for this benchmark"
UNCAPPED = {"max_size": "1000G"}  # the default would delete some of a million rows
ROUNDS = 2
DAYS = 29
USERS, SENDERS = 500, 50_000


def envelope(choose: random.Random) -> tuple[str, str]:
    """A fifth of all mail is from one sender, and a fifth for one user."""
    sender, user = (
        0 if choose.random() < 0.2 else choose.randrange(size) for size in (SENDERS, USERS)
    )
    return f"news@sender{sender}.example", f"user{user}@example.test"


def sender_to(port: int) -> Callable[[bytes], None]:
    choose = random.Random(0)
    return lambda raw: send(raw, port, *envelope(choose))


def cost(site: Installation, without: Installation, sets: dict[str, list[bytes]]) -> None:
    with ExitStack() as stack:
        contenders = []
        for own, port in ((without, OTHER_PORT), (site, PORT)):
            own.serve(stack, port)
            contenders.append(Contender("", own.servers, sender_to(port), own.learn))
        take_turns(next(iter(sets.values()))[:500], contenders)  # which warms them up
        rows = []
        for title, mail in sets.items():
            take_turns(mail * ROUNDS, contenders)
            off, on = (contender.figures() for contender in contenders)
            rows.append(
                [title, off[0], on[0], f"{on[0] / off[0] - 1:+.1%}", off[2], on[2], off[4], on[4]]
            )
    heads = [
        "CPU without, ms",
        "With",
        "More",
        "p99 without, ms",
        "With",
        "PSS without, MiB",
        "With",
    ]
    print_table(["Mail", *heads], rows)


def fill(store: Store, rows: int) -> None:
    """With copies of the records that are there, under other IDs, times and addresses."""
    choose, now = random.Random(1), time.time()
    with store.reading() as connection:
        real = [
            (event, read_scan(connection, event.id, event.time))
            for event in find_events(connection, Query(), 3_000)
        ]
        taught = list(connection.scalars(select(tables.messages.c.identity)))
    names = [sorted(set(re.findall(r'\["([A-Z_]+)",', scan.evidence.decode()))) for _, scan in real]

    def record(number: int) -> Record:
        (event, scan), rules = real[number % len(real)], names[number % len(real)]
        sender, user = envelope(choose)
        line = Line(user, user, event.action, None, event.label, event.score, 0)
        identity = (
            taught[number // 300 % len(taught)] if number % 300 == 0 else choose.randbytes(32)
        )
        when = now - DAYS * 86_400 * (1 - number / rows)
        about = sender, event.author, event.subject, identity
        return Record(f"{choose.getrandbits(48):012X}", when, *about, [line], rules, *scan)

    for start in range(0, rows, 10_000):
        records = [*map(record, range(start, min(start + 10_000, rows)))]
        with store.writing() as connection:
            add_records(connection, records, held_lines=False)
            add_tallies(connection, records)


@contextmanager
def taught_by_people(store: Store) -> Iterator[None]:
    """So that the overview has to look up each lesson's message."""
    with store.writing() as connection:
        connection.execute(tables.lessons.update().values(source="person"))
    yield
    with store.writing() as connection:
        connection.execute(tables.lessons.update().values(source="import"))


def logged_in() -> Callable[[str], str]:
    base = f"http://127.0.0.1:{WEB_PORT}"
    handlers = urllib.request.ProxyHandler({}), urllib.request.HTTPCookieProcessor()
    opener = urllib.request.build_opener(*handlers)
    token = re.findall(r'csrf_token" value="([^"]+)', opener.open(f"{base}/login").read().decode())[
        0
    ]
    opener.open(f"{base}/login", urlencode({"password": PASSWORD, "csrf_token": token}).encode())
    return lambda path: opener.open(base + path.removeprefix(base)).read().decode()


def large(site: Installation, mail: Sequence[bytes], rows: int) -> None:
    file = site.home / "spamfilter.db"
    with closing(Store(f"sqlite:///{file}")) as store:
        before = file.stat().st_size
        fill(store, rows)
        Access(store, WebSettings()).set_password(PASSWORD)
        with store.reading() as connection:
            (old,) = find_events(connection, Query(until=time.time() - 20 * 86_400), 1)
    print(f"{rows:,} rows take {(file.stat().st_size - before) / 1e9:.1f} GB.\n")
    site.configure(web={"listen": WEB_PORT}, history=UNCAPPED)
    pages = {
        "An ID": f"/history?q={old.id}",
        "A rare address": f"/history?q={old.sender}",
        "The busiest address": "/history?q=user0@example.test",
        "The same, refused mail only": "/history?q=user0@example.test&action=reject",
        "The site's whole domain": "/history?q=example.test",
        "A subject that is not there": "/history?q=xylophones",
        "One message": f"/message/{old.id}",
        "The overview of 30 days": "/?days=30",
        "The rules, for 30 days": "/rules?days=30",
        "The busiest user's page": site.run("link", "--user", "user0@example.test").strip(),
        "`/metrics`": "/metrics",
    }
    with ExitStack() as stack:
        stack.enter_context(taught_by_people(store))
        site.serve(stack)
        get, submit = logged_in(), sender_to(PORT)
        asks = {title: partial(get, path) for title, path in pages.items()}
        asks["`spamfilter history ADDRESS`"] = partial(site.run, "history", old.sender)
        times = {title: [seconds_of(ask) for _ in range(5)] for title, ask in asks.items()}
        print_table(
            ["Asked for", "First, s", "Median of five, s"],
            ([title, seconds[0], statistics.median(seconds)] for title, seconds in times.items()),
        )
        for _ in ("warming up", "measured"):
            quiet = [seconds_of(partial(submit, raw)) for raw in mail]
        busy: list[float] = []
        browsing = stack.enter_context(ThreadPoolExecutor()).submit(
            lambda: [*map(get, [*pages.values()] * 5)]
        )
        while not browsing.done():
            busy.append(seconds_of(partial(submit, mail[len(busy) % len(mail)])))
        browsing.result()
        print_table(
            ["These pages load", "Messages", "Median, ms", "p99, ms"],
            (
                [name, len(times), 1_000 * statistics.median(times), 1_000 * p99(times)]
                for name, times in (("No", quiet), ("Yes", busy))
            ),
        )
        print(f"With the web page, PSS is {machine.memory_mib(site.processes):.0f} MiB.\n")
    site.configure(history=UNCAPPED)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path, metavar="CORPORA")
    parser.add_argument("--rows", type=int, default=1_000_000, help="0 for only the cost")
    given = parser.parse_args()
    machine.enter_private_network()
    listed = read_index(given.corpora / "sa/index")
    recent = [
        entry
        for name in ("spam", "ham")
        for entry in read_index(given.corpora / f"recent-{name}/index")
    ]
    sets = {"`sa`": contents(listed[1::2]), "Recent mail": contents(recent) * 2}
    with ExitStack() as stack:
        start_sink(stack)
        site, without = (
            Installation(
                Path(stack.enter_context(tempfile.TemporaryDirectory())), history={"enabled": is_on}
            )
            for is_on in (True, False)
        )
        for own in (site, without):
            own.learn(listed[::2])
        cost(site, without, sets)
        if given.rows:
            large(site, sets["`sa`"], given.rows)
            cost(site, without, {"`sa`, with the large history": sets["`sa`"]})


if __name__ == "__main__":
    main()
