"""The other filters, from Debian, with their DNS checks off. `servers` are their processes' IDs.

rspamd and SpamAssassin use Bayes from 10 lessons a class, not their default 200: that ranks
better on corpora of this size.
"""

import http.client
import json
import socket
import subprocess
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import ClassVar

from machine import start, wait_until


class Bogofilter:
    def __init__(self, home: Path, stack: ExitStack) -> None:
        self.servers: list[int] = []
        self.command = ["bogofilter", "-C", "-d", str(home)]
        subprocess.run([*self.command, "-n"], input=b"\n", check=True)

    def score(self, raw: bytes) -> tuple[float, bool]:
        done = subprocess.run([*self.command, "-TT"], input=raw, capture_output=True, check=False)
        return float(done.stdout), done.returncode == 0

    def learn(self, label: str, raw: bytes) -> None:
        subprocess.run([*self.command, "-s" if label == "spam" else "-n"], input=raw, check=True)


class Rspamd:
    NETWORK_MODULES = "arc asn bimi dkim dkim_signing dmarc fuzzy_check greylist hfilter rbl spf"
    MILTER_PORT = 11332
    # The proxy scans by itself, which is cheaper than handing the mail to a normal worker.
    AS_MILTER: ClassVar = {
        "worker-normal.inc": "enabled = false;",
        "worker-proxy.inc": 'count = 1; upstream "local" { default = yes; self_scan = yes; }',
    }

    def __init__(self, home: Path, stack: ExitStack, own: Mapping[str, str] = {}) -> None:
        """`own` are files of settings, which replace those here."""
        settings = {f"{name}.conf": "enabled = false;" for name in self.NETWORK_MODULES.split()}
        settings |= {
            "history_redis.conf": "enabled = false;",
            "once_received.conf": "enabled = false;",
            "phishing.conf": "phishtank_enabled = false; openphish_enabled = false;",
            "redis.conf": 'servers = "127.0.0.1:6379";',
            "classifier-bayes.conf": "min_learns = 10;",
            "worker-normal.inc": "count = 1;",
            "worker-proxy.inc": "enabled = false;",
            "options.inc": 'filters = "chartable,regexp"; dns { nameserver = ["127.0.0.1"]; }',
        }
        (home / "override.d").mkdir()
        for name, text in (settings | dict(own)).items():
            (home / "override.d" / name).write_text(text + "\n")
        # Compiling the Hyperscan database takes most of a minute, so it is kept between runs.
        compiled = Path.home() / ".cache" / "spamfilter-peers"
        compiled.mkdir(parents=True, exist_ok=True)
        with (home / "override.d" / "options.inc").open("a") as options:
            options.write(f'hs_cache_dir = "{compiled}";\n')
        folders = [
            f"--var={name}={home}" for name in ("LOCAL_CONFDIR", "DBDIR", "RUNDIR", "LOGDIR")
        ]
        redis = start(
            stack, 6379, "redis-server", "--bind", "127.0.0.1", "--save", "", "--dir", home
        )
        log = home / "rspamd.log"

        def start_rspamd(until: ExitStack) -> int:
            log.unlink(missing_ok=True)
            server = start(until, 11334, "rspamd", "-f", "--insecure", *folders)
            wait_until(lambda: b"regexps has been loaded" in log.read_bytes(), "Hyperscan", 600)
            return server

        with ExitStack() as first:  # a start that compiles takes twice the memory of later ones
            start_rspamd(first)
        self.servers = [redis, start_rspamd(stack)]

    def post(self, port: int, path: str, raw: bytes, envelope: Mapping[str, str] = {}) -> bytes:
        connection = http.client.HTTPConnection("127.0.0.1", port, timeout=60)
        connection.request("POST", path, raw, dict(envelope))
        reply = connection.getresponse()
        # It declines to learn a message again, or one with too few words.
        if reply.status >= 500:
            raise RuntimeError(f"rspamd answered {reply.status}: {reply.read()!r}")
        return reply.read()

    def score(self, raw: bytes) -> tuple[float, bool]:
        reply = json.loads(self.post(11333, "/checkv2", raw).decode(errors="replace"))
        return reply["score"], reply["action"] in ("add header", "rewrite subject", "reject")

    def learn(self, label: str, raw: bytes) -> None:
        self.post(11334, f"/learn{label}", raw)


class SpamAssassin:
    def __init__(self, home: Path, stack: ExitStack) -> None:
        home.chmod(0o777)
        lines = [f"bayes_path {home}/bayes", "bayes_auto_learn 0"]
        lines += ["bayes_min_ham_num 10", "bayes_min_spam_num 10"]
        spamd = start(
            stack, 783, "spamd", "--local", "--allow-tell", "--nouser-config", "--username=nobody",
            "--listen=127.0.0.1:783", "--max-children=1", "--max-conn-per-child=100000",
            "--syslog=stderr", *(f"--cf={line}" for line in lines),
        )  # fmt: skip
        self.servers = [spamd]

    def ask(self, head: str, raw: bytes) -> str:
        with socket.create_connection(("127.0.0.1", 783)) as link:
            link.sendall(f"{head}Content-length: {len(raw)}\r\n\r\n".encode() + raw)
            link.shutdown(socket.SHUT_WR)
            return link.makefile(errors="replace").read()

    def score(self, raw: bytes) -> tuple[float, bool]:
        words = self.ask("CHECK SPAMC/1.5\r\n", raw).partition("Spam: ")[2].split()
        return float(words[2]), words[0] == "True"

    def learn(self, label: str, raw: bytes) -> None:
        self.ask(f"TELL SPAMC/1.5\r\nMessage-class: {label}\r\nSet: local\r\n", raw)


PEERS = {"bogofilter": Bogofilter, "SpamAssassin": SpamAssassin, "rspamd": Rspamd}
