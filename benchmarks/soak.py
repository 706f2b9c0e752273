"""Sends numbered mail through Postfix and the filter while things break, and looks for each one.

Run it as root, with the dev extra and Debian's postfix, clamav-daemon and unbound installed. It
exits with 1 if a message that got 250 is not found whole, for each recipient, at the last hop or in
the quarantine, or if a virus or a program gets there.

The default number is also a day at ten times the mail of 1,000 users who get 25 messages each. The
daemon is killed and reloaded only in the first half, so that a leak would show in the second.
"""

import argparse
import asyncio
import itertools
import os
import random
import shutil
import signal
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Coroutine
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Any
from unittest import mock

import machine
import uvloop
from machine import print_table

sys.path.append(str(Path(__file__).parents[1]))  # for the servers that the tests use

from soak_mail import CLIENTS, DOMAIN, SPARED, USERS, LastHop, Ledger, Senders

from spamfilter.config import load_config
from tests.support.clamd import Clamd
from tests.support.dkim import Zone, give_keys
from tests.support.mail import sample
from tests.support.postfix import Postfix
from tests.support.site import COMMAND, Site, free_port, open_folder

DAY_MESSAGES = 10 * USERS * 25
MODES = {"proxy": "before-queue", "milter": "milter"}
SENDERS = 8
FAILURES = ("Lost", "Not whole", "Unjudged", "Unsigned")

_MIB = 2**20
_POSTFIX = {
    "message_size_limit": "0",
    "smtpd_error_sleep_time": "0",
    "smtpd_authorized_xclient_hosts": "static:all",  # for one client after another
    "smtpd_relay_restrictions": "check_client_access static:permit, reject",
    "smtp_destination_concurrency_limit": "2",
    "maillog_file_prefixes": "/dev",
    "maillog_file": "/dev/null",
}


class Rig:
    def __init__(self, stack: ExitStack, messages: int) -> None:
        self._stack, self._folder = stack, stack.enter_context(open_folder())
        self.disk_mib = 300 + messages // 50
        self.disk = self._mount("disk", self.disk_mib)
        self.database = self.disk / "soak.db"
        self._loop = uvloop.new_event_loop()
        threading.Thread(target=self._loop.run_forever, daemon=True).start()
        self.ledger = Ledger()
        # Only the filter's breaks, since Postfix's own retries are not on trial.
        self.hop, self._steady_hop = LastHop(self.ledger), LastHop(self.ledger)
        self.site = stack.enter_context(closing(Site(self._folder, f"sqlite:///{self.database}")))
        milter_port = free_port()
        self.postfixes = self._start_postfixes(milter_port)
        self.clamd = Clamd(self._subfolder("clamd"))
        stack.callback(lambda: self.clamd.close())
        self._configure(milter_port)
        self.site.teach()
        self.serve()

    def run(self, work: Coroutine[Any, Any, Any]) -> Future[Any]:
        return asyncio.run_coroutine_threadsafe(work, self._loop)

    def serve(self) -> None:
        environment = os.environ | {"TMPDIR": str(self.disk)}
        self.daemon = self.site.serve(env=environment, start_new_session=True)

    def resize_disk(self, mib: int) -> None:
        subprocess.run(["mount", "-o", f"remount,size={mib}m", self.disk], check=True)

    @property
    def processes(self) -> list[int]:
        """The daemon's. By their group, since the sandbox outlives the worker that started it."""
        found = []
        for pid in (int(path.name) for path in Path("/proc").glob("[0-9]*")):
            with suppress(ProcessLookupError):
                if os.getpgid(pid) == self.daemon.process.pid:
                    found.append(pid)
        return found

    @property
    def sandbox_processes(self) -> list[int]:
        return machine.sandboxed(self.processes)

    def sample(self) -> tuple[float, int, float]:
        """Memory, open files and the size of the database."""
        pids, files = self.processes, 0
        for pid in pids:
            with suppress(OSError):
                files += len([*Path(f"/proc/{pid}/fd").iterdir()])
        return machine.memory_mib(pids), files, self.database.stat().st_size / _MIB

    def _subfolder(self, name: str) -> Path:
        (folder := self._folder / name).mkdir()
        return folder

    def _mount(self, name: str, mib: int) -> Path:
        disk = self._subfolder(name)
        subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={mib}m", "tmpfs", disk], check=True)
        self._stack.callback(subprocess.run, ["umount", "--lazy", disk])
        return disk

    def _start_postfixes(self, milter_port: int) -> dict[str, Postfix]:
        """With their queues in memory, or most of the run would be spent on those."""
        final_port, started = self.run(self._steady_hop.start()).result(), {}
        with mock.patch.object(tempfile, "tempdir", str(self._mount("queues", 1_000))):
            for way, mode in MODES.items():
                own = _POSTFIX | ({} if way == "milter" else {"smtpd_milters": ""})
                postfix = Postfix(mode, self.site.port, final_port, milter_port, **own)
                started[way] = self._stack.enter_context(closing(postfix))
        return started

    def _configure(self, milter_port: int) -> None:
        zone = self._stack.enter_context(closing(Zone(self._subfolder("dns"))))
        zone.publish_below("example", f"v=spf1 ip4:{CLIENTS} -all")
        back, points = self.run(self.hop.start()).result(), {"tagme": 10, "holdme": 40}
        rules = ({"name": word.upper(), "subject": word, "points": points[word]} for word in points)
        self.site.use_rules(*rules, shipped=True)
        self.site.configure(
            proxy={"next_hop": back, "next_hop_timeout": 2},
            milter={"listen": milter_port, "copies_to": back},
            thresholds={"quarantine": 25},
            users={"thresholds": {SPARED: {"tag": 100}}},
            attachments=[{"match": ["program"], "action": "reject"}],
            antivirus={"clamd": f"unix:{self.clamd.socket}"},
            dns=zone.settings,
            own_domains=[DOMAIN],
            workers=2,
        )
        give_keys(self.site, DOMAIN)
        load_config(self.site.config).dkim_folder.symlink_to(self.site.folder / "dkim")


class Faults:
    """Each lasts a moment, and leaves the rig working."""

    def __init__(self, rig: Rig) -> None:
        self._rig = rig
        self._lessons = itertools.count(100)
        self.restarting = [
            self.kill_a_worker,
            self.kill_the_daemon,
            self.kill_the_main,
            self.reload,
        ]
        self.others = [self.kill_readers, self.kill_the_sandbox, self.kill_clamd]
        self.others += [self.drop_the_hop, self.stall_the_hop, self.lock, self.fill, self.teach]

    def kill_a_worker(self) -> None:
        """Or the process that writes to the database."""
        _kill(random.choice(self._rig.daemon.workers))

    def kill_the_daemon(self) -> None:
        os.killpg(self._rig.daemon.process.pid, signal.SIGKILL)
        self._rig.daemon.process.wait()
        time.sleep(0.2)  # until its ports are free
        self._rig.serve()

    def kill_the_main(self) -> None:
        """The workers go on for a moment, until systemd would kill them too."""
        self._rig.daemon.process.kill()
        time.sleep(1)
        self.kill_the_daemon()

    def reload(self) -> None:
        self._rig.daemon.reload()

    def kill_readers(self) -> None:
        """For a while, each one that has been locked down, and so is at work on a message."""
        parents, deadline = self._rig.sandbox_processes, time.monotonic() + 2
        killed = set()
        while time.monotonic() < deadline:
            for pid in (pid for parent in parents for pid in machine.family(parent)):
                with suppress(OSError):
                    if Path(f"/proc/{pid}/oom_score_adj").read_text() == "1000\n":
                        _kill(pid)
                        killed.add(pid)
            time.sleep(0.002)
        self._rig.ledger.counts["Readers killed"] += len(killed)

    def kill_the_sandbox(self) -> None:
        for pid in self._rig.sandbox_processes:
            _kill(pid)

    def kill_clamd(self) -> None:
        self._rig.clamd.close()
        time.sleep(0.5)
        self._rig.clamd = Clamd(self._rig.clamd.socket.parent)

    def drop_the_hop(self) -> None:
        self._rig.hop.is_cut = True
        time.sleep(0.5)
        self._rig.hop.is_cut = False

    def stall_the_hop(self) -> None:
        self._rig.hop.is_stalled = True
        time.sleep(2.5)
        self._rig.hop.is_stalled = False

    def lock(self) -> None:
        with self._rig.site.locked():
            time.sleep(2)

    def fill(self) -> None:
        """The disk is first made small, so that filling it takes no time."""
        self._rig.resize_disk(shutil.disk_usage(self._rig.disk).used // _MIB + 50)
        with (file := self._rig.disk / "filler").open("wb", 0) as filler, suppress(OSError):
            while filler.write(bytes(4 * _MIB)):
                pass
        time.sleep(1.5)
        self._rig.resize_disk(self._rig.disk_mib)
        file.unlink()

    def teach(self) -> None:
        number = next(self._lessons)
        label = ("spam", "ham")[number % 2]
        command = [*COMMAND, "-c", self._rig.site.config, "learn", f"--{label}"]
        subprocess.run(command, input=sample(label, number), check=True, capture_output=True)


def _kill(pid: int) -> None:
    with suppress(ProcessLookupError):
        os.kill(pid, signal.SIGKILL)


def send_through_faults(rig: Rig, messages: int, pause: float) -> None:
    ports = {way: postfix.port for way, postfix in rig.postfixes.items()}
    faults, senders = Faults(rig), Senders(rig.ledger, ports, messages)
    caused: Counter[str] = Counter()
    samples = defaultdict(list)
    running = [rig.run(senders.send_on()) for _ in range(SENDERS)]
    try:
        for turn, fault in enumerate(itertools.cycle(faults.restarting + faults.others)):
            senders.may_stop = turn >= len(faults.restarting + faults.others)
            if not (
                senders.may_stop and senders.done > messages / 2 and fault in faults.restarting
            ):
                ended, _ = wait(running, random.uniform(0.5, 1.5) * pause, FIRST_COMPLETED)
                samples[min(10 * senders.done // messages, 9) + 1].append(rig.sample())
                if ended:
                    break
                fault()
                caused[fault.__name__.replace("_", " ")] += 1
        for future in running:
            future.result()
    finally:
        for future in running:
            future.cancel()
    print_table(["Fault", "Times"], caused.items())
    medians = [[*map(statistics.median, zip(*rows, strict=True))] for rows in samples.values()]
    names = ["PSS, MiB", "Open files", "Database, MiB"]
    rows = ([name, *(round(row[column]) for row in medians)] for column, name in enumerate(names))
    print_table(["Tenth", *samples], rows)


def look_for_all(rig: Rig) -> None:
    for postfix in rig.postfixes.values():
        postfix.run("postqueue", "-f")
        postfix.wait_until_idle()
    rig.daemon.stop()
    rig.site.run("db", "check")
    ledger = rig.ledger
    query = "SELECT content, recipient FROM held JOIN history USING (id) WHERE state = 'held'"
    with closing(sqlite3.connect(rig.database)) as database:
        for raw, recipient in database.execute(query):
            ledger.note_found(raw, [recipient])
            ledger.counts["Held"] += 1
    lost = [delivery for delivery in ledger.owed if not ledger.found[delivery]]
    ledger.counts["Lost"] = len(lost)
    ledger.counts["Duplicates"] = ledger.found.total() - len(ledger.found)
    if lost:
        print("Lost:", lost[:20])


def print_sizes(rig: Rig) -> None:
    """For a whole day, however many messages there were, and once the oldest begin to expire."""
    config, counts = load_config(rig.site.config), rig.ledger.counts
    messages = counts["proxy"] + counts["milter"]
    by_table = (
        "SELECT tbl_name, sum(pgsize) FROM dbstat JOIN sqlite_schema USING (name) GROUP BY tbl_name"
    )
    sizes = dict(rig.site.sql(by_table))
    # Each limit is on what the daemon counts, which is not quite the room in the file.
    ((history,),) = rig.site.sql("SELECT sum(size) FROM footprints")
    ((held,),) = rig.site.sql("SELECT sum(length(content)) FROM held")
    of_history = ("history", "scans", "footprints", "fingerprints", "campaign_keys", "search_terms")
    parts = [
        ("History", sum(map(sizes.pop, of_history)), history, config.history),
        ("Quarantine", sizes.pop("held"), held, config.quarantine),
    ]
    rows: list[list[object]] = []
    for name, size, counted, limits in parts:
        scale = DAY_MESSAGES / messages
        days = min(limits.days.seconds / 86_400, limits.max_size / (counted * scale))
        daily = size * scale / _MIB
        rows.append([name, size / _MIB, size // messages, daily, float(days), daily * days])
    rows.append(["All other tables", sum(sizes.values()) / _MIB, None, None, None, None])
    heads = ["MiB", "Bytes a message", "MiB a day", "Days kept by default", "MiB by then"]
    print_table(["In the database", *heads], rows)


def soak(messages: int, pause: float) -> bool:
    """Returns whether all went well."""
    with ExitStack() as stack:
        rig, began = Rig(stack, messages), time.monotonic()
        send_through_faults(rig, messages, pause)
        look_for_all(rig)
        counts = rig.ledger.counts
        counts["Seconds"] = round(time.monotonic() - began)
        outcomes = ["Taken", "Refused", "Deferrals", "Held", "Sealed", "Readers killed"]
        names = [*MODES, *outcomes, *FAILURES, "Duplicates", "Seconds"]
        print_table([name.capitalize() for name in names], [[counts[name] for name in names]])
        print_sizes(rig)
        return not any(counts[name] for name in FAILURES)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--messages", type=int, default=DAY_MESSAGES)
    parser.add_argument("--pause", type=float, default=10.0, help="seconds between faults")
    given = parser.parse_args()
    os.environ["PATH"] += ":/usr/sbin"
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the servers stop too
    sys.exit(not soak(given.messages, given.pause))


if __name__ == "__main__":
    main()
