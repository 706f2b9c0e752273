"""Signals, workers, and systemd."""

import os
import signal
import socket
import sqlite3
import subprocess
import sys
import threading
import time
from contextlib import closing, suppress
from pathlib import Path

import pytest

from tests.support.mail import is_tagged, message, sample, with_file
from tests.support.site import COMMAND, ROOT, free_port, is_listening, wait_for
from tests.support.smtp import Client, send

RULE = {"name": "FRIDAY", "body": "Friday", "points": 6}


def test_a_reload_takes_new_rules_and_keeps_the_old_if_they_are_invalid(site, hop):
    site.use_rules()
    daemon = site.serve(command=COMMAND)

    def is_caught():
        assert send(site.port, message()).startswith("250")
        return is_tagged(hop.delivered[-1].raw)

    assert not is_caught()
    site.use_rules(RULE)
    daemon.reload()
    wait_for(is_caught)
    site.write("rules.yaml", "rules:\n  - name: BROKEN\n    body: '('\n    points: 1\n")
    daemon.reload()
    assert "rules.yaml:3: rules.body: not a valid RE2 pattern" in daemon.log
    assert is_caught()
    # A replacement must not read the files again either.
    for pid in daemon.workers:
        os.kill(pid, signal.SIGKILL)
    wait_for(lambda: "ended with status -9" in daemon.log)
    assert is_caught()


def test_workers_share_a_sandbox_until_a_reload(site, hop):
    site.configure(workers=2)
    daemon = site.serve()

    def sandboxes():
        for _ in range(6):
            assert send(site.port, with_file("a.bin")).startswith("250")
        found = set()
        for pid in daemon.workers:
            with suppress(OSError):  # an old worker may have ended
                found.update(Path(f"/proc/{pid}/task/{pid}/children").read_text().split())
        return found

    (first,) = sandboxes()
    daemon.reload()
    assert len(wait_for(lambda: sandboxes() - {first})) == 1


def test_a_reload_moves_the_listener(site, hop):
    daemon = site.serve(command=COMMAND)
    site.configure(proxy={"listen": f"127.0.0.1:{(port := free_port())}"})
    daemon.reload()
    assert send(port, message()).startswith("250")
    wait_for(lambda: not is_listening(site.port))


def test_reloads_under_load_defer_nothing(site, hop):
    site.configure(workers=2)
    daemon = site.serve(command=COMMAND)
    replies, done = [], threading.Event()

    def keep_sending():
        while not done.is_set():
            try:
                replies.append(send(site.port, message())[:3])
            except (OSError, IndexError) as error:
                replies.append(repr(error))

    sender = threading.Thread(target=keep_sending)
    sender.start()
    for _ in range(4):
        daemon.reload()
    done.set()
    sender.join()
    assert set(replies) == {"250"}
    assert len(hop.delivered) == len(replies)


def test_stopping_finishes_the_message_in_flight(site, hop):
    daemon = site.serve(command=COMMAND)
    with Client(site.port) as busy, Client(site.port) as idle:
        busy.begin()
        busy.link.sendall(message())
        daemon.process.terminate()
        assert idle.reply().startswith("421")
        assert not is_listening(site.port)
        assert busy.say(".").startswith("250")
    assert daemon.process.wait(30) == 0
    assert len(hop.delivered) == 1


def test_workers_end_when_the_main_process_is_killed(site, hop):
    daemon = site.serve(command=COMMAND)
    daemon.process.kill()
    daemon.process.wait()
    wait_for(lambda: not is_listening(site.port))


def test_mail_flows_while_the_database_is_locked(site, hop):
    site.teach()
    site.serve(command=COMMAND)
    with closing(sqlite3.connect(site.database, isolation_level=None)) as database:
        database.execute("BEGIN EXCLUSIVE")
        assert send(site.port, sample("spam", 99)).startswith("250")
    assert is_tagged(hop.delivered[0].raw)


def test_a_port_in_use_is_one_clear_line(site, hop):
    site.serve(command=COMMAND)
    command = [*COMMAND, "--config", site.config, "serve"]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == 2
    expected = f"Error: cannot listen on 127.0.0.1:{site.port}: Address already in use\n"
    assert result.stderr == expected


def test_one_filter_hands_mail_to_another_over_a_unix_socket(site, hop):
    site.serve("--listen", "unix:second.sock").stop()
    site.serve("--listen", "unix:second.sock")
    site.serve("--next-hop", "unix:second.sock")
    assert send(site.port, message()).startswith("250")
    assert hop.delivered[0].raw.count(b"X-Spam-Status") == 1


def test_systemd_is_told_of_each_state(site, hop):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        name = f"spamfilter-test-{site.port}"
        manager.bind(f"\0{name}")
        manager.settimeout(30)

        def await_word(word):
            while word not in manager.recv(4096).split():
                pass

        told = {"NOTIFY_SOCKET": f"@{name}", "WATCHDOG_USEC": "2000000"}
        daemon = site.serve(env=os.environ | told)
        await_word(b"READY=1")
        assert send(site.port, message()).startswith("250")
        await_word(b"WATCHDOG=1")
        await_word(b"WATCHDOG=1")
        site.config.write_text("nonsense: 1")
        daemon.reload()
        await_word(b"RELOADING=1")
        await_word(b"READY=1")
        daemon.process.terminate()
        await_word(b"STOPPING=1")


def test_a_slow_client_may_go_on_and_a_silent_one_is_sent_away(site, hop):
    impatient = (
        "from spamfilter.servers.proxy import session; session.Session.max_idle_seconds = 2\n"
        "from spamfilter.cli import main; main()"
    )
    site.serve(command=[sys.executable, "-c", impatient])
    with Client(site.port) as client:
        assert client.begin().startswith("354")
        for _ in range(12):
            client.link.sendall(b"Slowly\r\n")
            time.sleep(0.25)
        assert client.say(".").startswith("250")
        assert client.reply().startswith("421 4.4.2")


@pytest.mark.parametrize("unit", sorted(ROOT.glob("systemd/*.service")), ids=lambda file: file.name)
def test_the_units_let_the_account_write_where_the_settings_may_point(unit):
    """By systemd.exec(5), `full` closes only /usr, /boot, /efi and /etc."""
    lines = unit.read_text().splitlines()
    assert {"ProtectSystem=full", "ReadWritePaths=-/etc/spamfilter"} <= set(lines)
