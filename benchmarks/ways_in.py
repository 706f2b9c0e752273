"""Compares the milter and spamd with the proxy, and times Dovecot's helper.

CORPORA holds the folder sa, with an index. Run it as root, with Debian's postfix and iproute2.
"""

import argparse
import statistics
import subprocess
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import machine
from installation import Installation, send, start_sink
from machine import p99, print_table, seconds_of
from milter_client import MILTER_PORT, by_milter
from speed import MESSAGES_A_TURN, Contender, contents

from spamfilter.config.endpoints import Address
from spamfilter.servers.spamd.client import request
from spamfilter.tools.evaluation.index import read_index

SPAMD_PORT = 7830
MOVES = 300
HELPER = Path(__file__).parents[1] / "examples/dovecot/spamfilter-learn"


def by_spamd(raw: bytes) -> None:
    request(Address("127.0.0.1", SPAMD_PORT), "PROCESS", {"User": "user@example.test"}, raw)


def compare(site: Installation, mail: Sequence[bytes]) -> None:
    ways = {"Proxy": send, "Milter": by_milter, "spamd": by_spamd}
    contenders = [Contender(name, site.servers, way, site.learn) for name, way in ways.items()]
    for start in range(0, len(mail), MESSAGES_A_TURN):
        contenders.append(contenders.pop(0))  # whichever is first finds the caches cold
        for contender in contenders:  # they share a daemon, so its CPU counts turn by turn
            turn = partial(contender.take, mail[start : start + MESSAGES_A_TURN])
            contender.cpu_seconds += contender.cpu_of(turn)
    figures = {contender.name: contender.figures() for contender in contenders}
    rows = ([name, *figures[name][:3], figures[name][0] / figures["Proxy"][0]] for name in ways)
    print_table(["Way in", "CPU, ms", "Median, ms", "p99, ms", "CPU, to the proxy's"], rows)


def moves(site: Installation, mail: Sequence[bytes]) -> None:
    helper = site.home / HELPER.name
    helper.write_text(HELPER.read_text().replace("/var/lib/spamfilter", str(site.home)))
    helper.chmod(0o755)

    def move(raw: bytes) -> None:
        if said := subprocess.run([helper, "spam", "ann"], input=raw, capture_output=True).stderr:
            raise RuntimeError(said)

    waits = [1_000 * seconds_of(partial(move, raw)) for raw in mail[:MOVES]]
    row = [len(waits), statistics.median(waits), p99(waits), max(waits)]
    print_table(["Moves in a row", "Median, ms", "p99, ms", "Longest, ms"], [row])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path, metavar="CORPORA")
    given = parser.parse_args()
    machine.enter_private_network()
    listed = read_index(given.corpora / "sa/index")
    with tempfile.TemporaryDirectory() as home, ExitStack() as stack:
        start_sink(stack)
        site = Installation(
            Path(home), milter={"listen": MILTER_PORT}, spamd={"listen": SPAMD_PORT}
        )
        site.learn(listed[::2])
        site.serve(stack)
        compare(site, contents(listed[1::2]))
        moves(site, contents([entry for entry in listed[1::2] if entry.label == "spam"]))


if __name__ == "__main__":
    main()
