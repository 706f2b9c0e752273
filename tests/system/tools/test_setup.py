"""`setup`, on a private Postfix, Exim and Dovecot that know nothing of the filter."""

import os
import re
import shutil
import smtplib
import subprocess
import threading
from contextlib import closing
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from spamfilter.config import Config, load_config
from spamfilter.tools.setup import dovecot as setup_dovecot
from spamfilter.tools.setup.programs import run
from spamfilter.tools.setup.services import find_clamd
from tests.support.clamd import Clamd
from tests.support.dovecot import Dovecot, is_2_4, messages_in, move_all, sieve_script
from tests.support.mail import field, is_tagged, message, sample
from tests.support.postfix import Postfix
from tests.support.site import free_port, is_listening, wait_for
from tests.support.smtp import NextHop, send

ANN = "ann@example.test"
SPAM = message(Subject="pills")
RULE = {"name": "PILLS", "header": {"Subject": "pills"}, "points": 9}


class Machine:
    """A running daemon, and the options that keep `setup` to the test's own servers."""

    def __init__(self, site, dns, final):
        self.site, self.final = site, final
        self.etc = site.folder / "etc"
        site.use_rules(RULE)
        site.configure(dns=dns.settings())
        self.words = ["--etc", self.etc, "--to", "postmaster@example.test", "--skip=update"]

    def start(self, **settings):
        self.site.configure(**settings)
        self.site.config.write_text(f"# Mine.\n{self.site.config.read_text()}")
        self.daemon = self.site.serve()
        script = self.site.write(
            "reload",
            f'count() {{ grep -c "reloaded" {self.daemon._log}; }}\nbefore=$(count)\n'
            f"kill -HUP {self.daemon.process.pid} || exit\n"
            'while [ "$(count)" = "$before" ]; do sleep 0.05; done\n',
        )
        self.words += ["--reload", f"spamfilter=sh {script}"]

    def setup(self, *words, **options):
        for file in self.etc.glob("postfix/*.cf"):
            os.utime(file, (0, 0))  # Postfix waits for a file that has only just been changed
        return self.site.run("setup", *self.words, *words, **options)

    def files(self):
        found = [self.site.config, *self.etc.glob("postfix/*.cf"), *self.etc.glob("exim4/**/*")]
        found += [*self.etc.glob("dovecot/**/*.conf"), *self.etc.glob("dovecot/spamfilter/*")]
        return {file: file.read_bytes() for file in found if file.is_file()}

    def pass_on(self, port, raw):
        """What the mail server delivers."""
        before = len(self.final.copies_for(ANN))
        assert send(port, raw, to=[ANN]).startswith("250")
        return wait_for(lambda: self.final.copies_for(ANN)[before:])[0]


@pytest.fixture
def machine(open_site, dns):
    with closing(NextHop()) as final:
        (open_site.folder / "etc").mkdir()
        yield Machine(open_site, dns, final)


@pytest.fixture
def postfix(machine, require):
    require("postfix", root=True)
    own = {"smtpd_milters": "", "mynetworks": "127.0.0.0/8 198.51.100.7"}
    with closing(Postfix("milter", 0, machine.final.port, 0, **own)) as server:
        server.run("postconf", "-MX", f"127.0.0.1:{server.return_port}/inet")
        server.run("postfix", "reload")
        wait_for(lambda: not is_listening(server.return_port))
        (machine.etc / "postfix").symlink_to(server.folder / "etc")
        machine.milter = {"listen": free_port(), "copies_to": server.return_port}
        yield server


@pytest.fixture
def dovecot(machine, require):
    require("dovecot", "sievec", root=True)
    theirs = machine.site.write("theirs.sieve", "keep;\n")
    with closing(
        Dovecot(machine.etc / "dovecot", settings=sieve_script("before", theirs))
    ) as server:
        yield server


@pytest.fixture
def list_url(machine):
    machine.site.write("web/top.csv", "1,bank.example.com\n2,example.net\n")
    handler = partial(SimpleHTTPRequestHandler, directory=machine.site.folder / "web")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,)).start()
        yield f"http://127.0.0.1:{server.server_port}/top.csv"
        server.shutdown()


def deliver(dovecot, raw):
    with smtplib.LMTP("127.0.0.1", dovecot.lmtp_port, "test") as client:
        client.sendmail("sender@example.org", [ANN], raw)


def test_postfix_and_dovecot_from_trial_to_undo(machine, postfix, dovecot, list_url):
    site = machine.site
    machine.start(milter=machine.milter)
    machine.words.remove("--skip=update")
    machine.words += ["--update-from", list_url]
    with dovecot.log_in(ANN) as client:
        client.append("INBOX", sample("ham", 1), [b"\\Seen"])
    before = machine.files()

    shown = machine.setup("--dry-run").stdout
    assert "+smtpd_milters = $spamfilter_milter" in shown
    assert "DNS list spamcop: answers. Its terms: Free" in shown
    assert "DNS list uribl: not usable" in shown
    machine.setup(mail="y\nn\n", status=(1,))
    assert machine.files() == before

    said = machine.setup(mail="y\ny\n").stdout
    assert "has passed the mail server and the filter" in said
    assert said.endswith("files, the list of domains, the lessons.\n")
    config = load_config(site.config)
    assert site.config.read_text().startswith("# Mine.\n")
    assert (config.own_domains, config.users.agents) == (("example.test",), ("mail",))
    assert [dns_list.preset for dns_list in config.dns.lists] == ["spamcop"]
    assert str(config.trusted_networks[-1].range) == "198.51.100.7/32"
    assert [lesson["label"] for lesson in site.lessons(ANN)] == ["ham"]
    observed = machine.pass_on(postfix.port, SPAM)
    assert field(observed, "X-Spamfilter-Observed")[0].startswith("Yes")
    assert not is_tagged(observed)
    assert machine.setup("--yes").stdout.endswith("Nothing changed.\n")

    postfix.run("postconf", "-e", "smtpd_banner = $myhostname mine")
    assert "Stopped: 1 " in machine.setup("--go-live", "--yes").stdout
    assert "default_action" not in postfix.run("postconf", "-xh", "smtpd_milters")
    tagged = machine.pass_on(postfix.port, SPAM)
    assert is_tagged(tagged)
    assert not is_tagged(machine.pass_on(postfix.submission_port, SPAM))
    deliver(dovecot, tagged)
    with dovecot.log_in(ANN) as client:
        assert len(messages_in(client, "Junk")) == 1
        move_all(client, "Junk", "INBOX")
    wait_for(lambda: len(site.lessons(ANN)) == 2)
    for words in (["--go-live"], []):
        assert machine.setup("--yes", *words).stdout.endswith("live.\nNothing changed.\n")

    machine.setup("--undo", "--yes")
    before[machine.etc / "postfix/main.cf"] += b"smtpd_banner = $myhostname mine\n"
    assert machine.files() == before
    wait_for(lambda: not is_listening(postfix.return_port))
    assert b"X-Spam" not in machine.pass_on(postfix.port, SPAM)
    assert machine.setup("--undo", "--yes").stdout.endswith("Nothing changed.\n")


def test_a_trial_needs_no_daemon_and_undo_spares_edits(machine, postfix):
    machine.start(milter=machine.milter)
    before = machine.files()
    machine.setup("--yes", "--dns-list=spamcop")
    assert load_config(machine.site.config).dns.lists
    postfix.run("postconf", "-e", "smtpd_milters = $spamfilter_milter,")
    edited = machine.files()
    assert "main.cf. Nothing is changed" in machine.setup("--undo", "--yes", status=(2,)).stderr
    assert machine.files() == edited
    machine.daemon.stop()
    assert b"X-Spam" not in machine.pass_on(postfix.port, SPAM)
    machine.setup("--undo", "--yes", "--force")
    assert machine.files() == before
    assert "$spamfilter_milter," in (machine.etc / "postfix/main.cf.before-undo").read_text()


def test_a_failed_step_takes_all_back(machine, postfix, dovecot):
    machine.start(milter=machine.milter)
    machine.words[2:4] = []
    before = machine.files()
    for fault in ("--reload=dovecot=false", "--to=é"):
        assert "All files are as before" in machine.setup("--yes", fault, status=(2,)).stderr
        assert machine.files() == before
        assert not (machine.site.folder / "setup.json").exists()
    wait_for(lambda: not is_listening(postfix.return_port))
    assert b"X-Spam" not in machine.pass_on(postfix.port, SPAM)


def test_an_old_filter_stays_for_the_trial_and_for_submission(machine, postfix):
    old = f"unix:{machine.site.folder}/rspamd.sock"
    signer = f"{{ unix:{machine.site.folder}/dkim.sock, default_action=accept }}"
    back = f"127.0.0.1:{free_port()}"
    postfix.run(
        "postconf",
        *("-e", f"smtpd_milters = {signer}, {old}", "milter_default_action = accept"),
        *("content_filter = amavis:[127.0.0.1]:1", "receive_override_options=no_address_mappings"),
    )
    submission = f"127.0.0.1:{postfix.submission_port}/inet/smtpd_milters"
    postfix.run("postconf", "-e", "non_smtpd_milters = $smtpd_milters")
    postfix.run("postconf", "-P", f"{submission}={old}")
    postfix.run("postconf", "-M", f"{back}/inet={back} inet n - n - - smtpd")
    postfix.run(
        "postconf", "-P", f"{back}/inet/content_filter=", f"{back}/inet/mynetworks=127.0.0.1"
    )
    machine.start(milter=machine.milter)
    assert f"Present filter: {old}, amavis:" in machine.setup("--yes", "--skip=test").stdout
    assert (
        postfix.run("postconf", "-h", "smtpd_milters") == f"{signer}, {old}, $spamfilter_milter\n"
    )
    assert postfix.run("postconf", "-Ph", f"{back}/inet/spamfilter_milter") == "\n"
    assert "is taken off the listener" in machine.setup("--yes", "--go-live").stdout
    own = postfix.run("postconf", "-P", f"127.0.0.1:{postfix.port}/inet")
    assert dict(re.findall(r"/(\w+) = ?(.*)", own)) == {
        "content_filter": "",
        "receive_override_options": "",
        "smtpd_milters": re.sub(" ", "", f"{signer},$spamfilter_milter"),
    }
    assert postfix.run("postconf", "-h", "non_smtpd_milters") == f"{signer}, {old}\n"
    assert postfix.run("postconf", "-Ph", submission) == f"{old},$spamfilter_milter\n"
    assert is_tagged(machine.pass_on(postfix.port, SPAM))
    assert machine.setup("--yes", "--go-live").stdout.endswith("Nothing changed.\n")


class DebianExim:
    """With the files of Debian's configuration, and the macro for a site's own DATA ACL."""

    def __init__(self, machine, is_split, own_main="", own_acl=""):
        site, self.port = machine.site, free_port()
        (spool := site.folder / "spool").mkdir()
        shutil.chown(spool, "Debian-exim", "Debian-exim")
        parts = {
            "main/02_options": (
                f"exim_path = {shutil.which('exim4')}\nspool_directory = {spool}\n"
                f"log_file_path = {spool}/%slog\nlocal_interfaces = 127.0.0.1.{self.port}\n"
                "primary_hostname = mx.example.test\nkeep_environment =\ntls_advertise_hosts =\n"
                "deliver_drop_privilege = true\nsmtp_enforce_sync = false\n"
                f"acl_smtp_rcpt = accept\nacl_smtp_data = acl_check_data\n{own_main}"
            ),
            "acl/40_check_data": (
                f"begin acl\nacl_check_data:\n{own_acl}  .ifdef CHECK_DATA_LOCAL_ACL_FILE\n"
                "  .include CHECK_DATA_LOCAL_ACL_FILE\n  .endif\n  accept\n"
            ),
            "router/00_header": "begin routers\n",
            "router/200_primary": (
                "onward:\n  driver = manualroute\n  self = send\n  transport = onward\n"
                f"  route_list = * 127.0.0.1::{machine.final.port} byname\n"
            ),
            "transport/30_smtp": (
                "begin transports\nonward:\n  driver = smtp\n  allow_localhost\n"
                "  hosts_try_fastopen =\n"
            ),
        }
        for name, text in parts.items():
            site.write(f"etc/exim4/conf.d/{name}", text)
        site.write("etc/exim4/exim4.conf.template", "".join(parts.values()))
        site.write(
            "etc/exim4/update-exim4.conf.conf",
            "dc_other_hostnames='example.test'\n"
            f"dc_local_interfaces='127.0.0.1.{self.port} ; ::1'\n"
            f"dc_use_split_config='{str(is_split).lower()}'\n",
        )
        sources = "conf.d/main/* conf.d/acl/* conf.d/router/* conf.d/transport/*"
        sources = sources if is_split else "$(ls exim4.conf.localmacros exim4.conf.template)"
        joining = f"cd {machine.etc}/exim4; cat {sources} > {site.folder}/exim.conf\n"
        subprocess.run(["sh", "-c", joining], check=True, capture_output=True)
        command = [shutil.which("exim4"), "-C", site.folder / "exim.conf", "-bdf"]
        self._process = subprocess.Popen([*command, "-oP", spool / "pid"])
        wait_for(lambda: is_listening(self.port) and (spool / "mainlog").exists())
        script = site.write(
            "reload-exim",
            f"{joining}exim4 -C {site.folder}/exim.conf -bV || exit\n"
            f'count() {{ grep -c "daemon started" {spool}/mainlog; }}\nbefore=$(count)\n'
            f"kill -HUP {self._process.pid} || exit\n"
            'while [ "$(count)" = "$before" ]; do sleep 0.05; done\n',
        )
        machine.words += ["--reload", f"exim4=sh {script}"]

    def close(self):
        self._process.terminate()
        self._process.wait()


@pytest.mark.parametrize("is_split", [True, False], ids=["split", "single"])
def test_exim_beside_an_old_filter(machine, site, require, is_split):
    require("exim4", root=True)
    # A second daemon stands for the old filter.
    site.use_rules(RULE | {"points": 7})
    site.configure(spamd={"listen": (old_port := free_port())})
    site.serve()
    acl = "  warn\n    spam = Debian-exim:true\n    add_header = X-Old: $spam_score\n\n"
    main = f"spamd_address = 127.0.0.1 {old_port}\n"
    with closing(DebianExim(machine, is_split, main, acl)) as exim:
        machine.start(spamd={"listen": free_port()})
        before = machine.files()
        assert "has passed the mail server and the filter" in machine.setup("--yes").stdout
        assert load_config(machine.site.config).users.domains == ("example.test",)
        observed = machine.pass_on(exim.port, SPAM)
        assert field(observed, "X-Spamfilter-Observed")[0].startswith("Yes, score=9")
        assert (field(observed, "X-Old"), is_tagged(observed)) == (["7.0"], False)
        assert machine.setup("--yes").stdout.endswith("Nothing changed.\n")
        assert "become comments" in machine.setup("--yes", "--go-live").stdout
        tagged = machine.pass_on(exim.port, SPAM)
        assert is_tagged(tagged)
        assert b"X-Old" not in tagged
        assert machine.setup("--yes", "--go-live").stdout.endswith("Nothing changed.\n")
        machine.setup("--yes", "--undo")
        assert machine.files() == before


def test_exims_trial_under_systemd_needs_no_daemon(machine, require, monkeypatch, list_url):
    require("exim4", root=True)
    site = machine.site
    script = f'#!/bin/sh\necho "$*" >> {site.folder}/calls\n'
    script += f'[ "$*" != "restart spamfilter" ] || exec sh {site.folder}/reload\n'
    script += 'case "$*" in show*update.timer) echo enabled; esac\n'
    site.write("bin/systemctl", script).chmod(0o755)
    monkeypatch.setenv("PATH", f"{site.folder}/bin:{os.environ['PATH']}")
    with closing(DebianExim(machine, is_split=True)) as exim:
        machine.start(spamd={"listen": free_port()})
        del machine.words[-2:]  # the daemon's own way to reload
        machine.words.remove("--skip=update")
        own = ("--maildir", site.folder / "mail/{user}", "--update-from", list_url)
        machine.setup("--yes", "--skip=import", *own)
        machine.daemon.stop()
        assert b"X-Spam" not in machine.pass_on(exim.port, SPAM)
        machine.setup("--yes", "--undo")
    calls = (site.folder / "calls").read_text().splitlines()
    assert [call for call in calls if not call.startswith("show")] == [
        *("restart spamfilter", "enable spamfilter", "enable --now spamfilter-sync.timer"),
        "disable --now spamfilter-update.timer",
        *("restart spamfilter", "disable --now spamfilter-sync.timer"),
        "enable --now spamfilter-update.timer",
    ]


def test_dovecots_own_scripts_and_folder_for_spam_are_kept(site, require):
    require("dovecot", "sievec")
    if is_2_4():
        pytest.skip("its scripts have names, which cannot collide")
    site.write(
        "dovecot/dovecot.conf",
        "namespace inbox {\n prefix = INBOX.\n mailbox Spam {\n special_use = \\Junk\n }\n}\n"
        f"plugin {{\n sieve_before = a\n sieve_plugins = b\n sieve_pipe_bin_dir = {site.folder}\n"
        " imapsieve_mailbox1_name = Spam\n}\n",
    )
    plan = setup_dovecot.Dovecot(site.folder / "dovecot").connection(Config(), is_live=True)
    texts = {
        change.path.relative_to(site.folder).as_posix(): change.after for change in plan.changes
    }
    own = texts["dovecot/spamfilter.conf"]
    for line in ("sieve_before2 = ", "sieve_plugins = b sieve_", "mailbox3_from = INBOX.Spam"):
        assert line in own
    assert not re.search("mailbox1|sieve_pipe_bin_dir|mailbox Junk", own)
    assert "spamfilter-learn" in texts
    assert ':create "INBOX.Spam"' in texts["dovecot/spamfilter/file-spam.sieve"]


def test_dovecots_plugins_from_after_conf_d_stay_in_force(site, require):
    require("dovecot", "sievec")
    if is_2_4():
        pytest.skip("it merges lists of plugins in any order")
    main = "namespace inbox {\n inbox = yes\n}\n!include_try conf.d/*.conf\nmail_plugins = zlib\n"
    file = site.write("dovecot/dovecot.conf", main)
    for change in setup_dovecot.Dovecot(file.parent).connection(Config(), is_live=True).changes:
        change.make()
    plugins = run("doveconf", "-c", file, "-f", "protocol=imap", "-h", "mail_plugins")
    assert plugins.split() == ["zlib", "imap_sieve"]
    assert not setup_dovecot.Dovecot(file.parent).connection(Config(), is_live=True).changes


def test_a_socket_is_named_as_a_chrooted_postfix_sees_it(machine, postfix):
    postfix.run("postconf", "-e", "content_filter = ours:")
    listen = f"unix:{postfix.folder}/spool/spamfilter/milter.sock"
    machine.site.configure(milter=machine.milter | {"listen": listen})
    shown = machine.setup("--dry-run").stdout
    assert "+spamfilter_milter = { unix:spamfilter/milter.sock, default_action" in shown
    assert "content_filter=ours: stays" in shown
    assert "not filed in Junk" in shown


def test_wrong_options_and_a_stopped_server_change_nothing(machine, postfix):
    machine.words[2:4] = []
    before = machine.files()
    for option in ("--domain=a.example,b.example", "--relay=0.0.0.0/0", "--to=a\nb"):
        assert f"{option.partition('=')[0]}: " in machine.setup("--yes", option, status=(2,)).stderr
    postfix.run("postfix", "stop")
    try:
        assert "postfix is not running" in machine.setup("--yes", status=(2,)).stderr
    finally:
        postfix.run("postfix", "start")
    assert machine.files() == before


def test_an_old_filter_that_exim_would_confuse_with_ours_is_named(machine, require):
    require("exim4", root=True)
    with closing(DebianExim(machine, True, own_acl="  warn spam = nobody:true\n")):
        assert "40_check_data has `spam = nobody`" in machine.setup("--yes", status=(2,)).stderr


def test_clamd_is_used_only_if_it_answers(tmp_path, require):
    require("clamd")
    with closing(Clamd(tmp_path)) as clamd:
        assert find_clamd(tmp_path).path == clamd.socket
    assert find_clamd(tmp_path) is None
