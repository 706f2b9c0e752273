"""Which mail is signed, by each way in."""

import pytest

from tests.support.dkim import give_keys, signers
from tests.support.mail import message
from tests.support.milter import MailServer
from tests.support.site import free_port, wait_for
from tests.support.smtp import Client, stuffed
from tests.support.web import ANN

BOTH = ["rsa._domainkey.example.test", "ed25519._domainkey.example.test"]
ANNS = message(From="Ann <ann@example.test>")
OUTSIDE = b"Received: from a.example (a.example [192.0.2.7]) by mx.example.test with ESMTP\r\n"
LOGGED_IN = OUTSIDE.replace(b"ESMTP", b"ESMTPSA")
LOCAL, OFFICE = ("127.0.0.1", 0), ("10.1.2.3", 1234)


class Ways:
    def __init__(self, site, hop):
        self.site, self.hop, self.milter_port, self.port = site, hop, free_port(), free_port()
        give_keys(site)

    def serve(self, milter=(), **outgoing):
        milter = {"listen": f"127.0.0.1:{self.milter_port}", **dict(milter)}
        self.site.configure(milter=milter, outgoing={"listen": f"127.0.0.1:{self.port}"} | outgoing)
        return self.site.serve()

    def milter(self, raw=ANNS, client=("192.0.2.7", 1234), login="", **macros):
        """The signers, or the refusal."""
        with MailServer(self.milter_port, client=client, **macros) as server:
            *changes, (letter, reply) = server.send(
                raw, sender="ann@example.test", auth_authen=login
            )
        for kind, change in changes:
            name, value, _ = change[4:].replace(b"\n", b"\r\n").split(b"\0")
            if kind == b"i":
                raw = b"%b:%b\r\n%b" % (name, value, raw)
            elif name == b"Subject":
                raw = raw.replace(b"Subject: Hello", b"Subject:" + value)
        return signers(self.site, raw) if letter == b"c" else reply.decode()

    def smtp(self, port, parameters="", raw=ANNS, first="NOOP"):
        with Client(port) as client:
            client.say(first)
            client.say(f"MAIL FROM:<ann@example.test> {parameters}".strip())
            client.say("RCPT TO:<bob@example.org>")
            client.say("DATA")
            reply = client.say(stuffed(raw) + b".")
        return signers(self.site, self.hop.delivered[-1].raw) if reply[0] == "2" else reply


@pytest.fixture
def ways(site, hop):
    return Ways(site, hop)


def test_a_logins_mail_on_the_outgoing_port_is_held_signed(ways, site, hop):
    site.configure(reports={"alert": []})
    ways.serve(limits={"messages_per_hour": 1})
    for _ in range(2):
        ways.smtp(ways.port, "AUTH=ann")
    assert len(hop.delivered) == len(site.held()) == 1
    site.run("outgoing", "release", "ann")
    assert signers(site, hop.delivered[1].raw) == BOTH


def test_by_default_only_logins_are_signed(ways):
    daemon = ways.serve()
    assert ways.milter(login="ann") == BOTH
    assert ways.milter(message(From="ann@Sales.Example.Test"), login="ann") == BOTH
    assert ways.milter(message(From="ann@elsewhere.example"), login="ann") == []
    assert ways.milter(message(From="ann@../dkim/example.test"), login="ann") == []
    assert ways.milter(message(From=None), login="ann") == []
    assert ways.milter() == []
    assert ways.milter(client=LOCAL) == []
    assert ways.milter(client=OFFICE, daemon_name="ORIGINATING") == []
    daemon.stop()
    assert 'signed="example.test:rsa,example.test:ed25519"' in daemon.log


def test_a_named_network_gets_its_own_mail_signed_and_no_other(ways):
    ways.serve(networks=["127.0.0.0/8", "10.1.0.0/16"])
    for client in (LOCAL, OFFICE):
        assert ways.milter(client=client) == BOTH
        assert ways.milter(b"Received: by mx (Postfix, from userid 0)\r\n" + ANNS, client) == BOTH
        for trace in (
            OUTSIDE,
            OUTSIDE + LOGGED_IN,
            b"Received: from unreadable by mx.example.test\r\n",
            b"X-Spamfilter-ID: 1\r\n",
            b"Delivered-To: bob@example.test\r\n",
            b"X-Sieve-Redirected-From: bob@example.test\r\n",
        ):
            assert ways.milter(trace + ANNS, client) == [], trace
    assert ways.milter(LOGGED_IN + ANNS, OFFICE) == BOTH
    assert ways.milter(LOGGED_IN + ANNS, LOCAL) == []  # its second pass
    for trace in (b"X-Spamfilter-ID: 1\r\n", b"X-Sieve-Redirected-From: bob@example.test\r\n"):
        assert ways.milter(trace + ANNS, login="ann") == []
    assert ways.milter(client=("10.2.0.1", 1234)) == []

    proxy = ways.site.port
    assert ways.smtp(proxy, first="XFORWARD ADDR=10.1.2.3") == BOTH
    assert ways.smtp(proxy, first="XFORWARD ADDR=192.0.2.7") == []
    assert ways.smtp(proxy, raw=OUTSIDE + ANNS) == []


def test_auth_is_believed_only_on_the_outgoing_port(ways):
    ways.serve()
    assert ways.smtp(ways.site.port, "AUTH=ann") == []
    assert ways.smtp(ways.port, "AUTH=ann+40example.test", OUTSIDE + ANNS) == BOTH
    assert not any("AUTH" in command for command in ways.hop.delivered[-1].commands)
    assert ways.smtp(ways.port, "AUTH=<>") == BOTH
    assert ways.smtp(ways.port, "AUTH=<>", OUTSIDE + ANNS) == []
    wait_for(lambda: "bob@example.org" in ways.site.run("correspondents", f"--user={ANN}").stdout)


@pytest.mark.parametrize("policy", ["sign", "unsigned", "reject"])
def test_logins_are_tied_to_their_addresses(ways, policy):
    ways.site.write("aliases", "a.smith: ann\nsales: ann, bob\n")
    ways.site.configure(users={"domains": ["example.test"], "map": ["aliases"]})
    ways.serve(foreign_from=policy, send_as={"ann": ["boss@example.test", "news.example.test"]})
    for own in ("ann+x@", "A.Smith@", "sales@", "boss@", "any@news."):
        assert ways.milter(message(From=f"{own}example.test"), login="ann") == BOTH
    for foreign in ("bob@example.test", "bob@example.test, <ann@example.test>"):
        answer = ways.milter(message(From=foreign), login="ann")
        if policy == "reject":
            assert answer.startswith("550 5.7.1 This login may not send as bob@example.test.")
        else:
            assert answer == (BOTH if policy == "sign" else [])


def test_no_connection_carries_more_messages_than_exim_delivers_at_once(ways):
    ways.hop.extensions = [name for name in ways.hop.extensions if "XFORWARD" not in name]
    ways.serve()
    for _ in range(11):
        assert ways.smtp(ways.port) == BOTH
    assert len(ways.hop.links) > 1


def test_mail_is_deferred_while_a_key_cannot_be_read(ways):
    daemon = ways.serve()
    assert ways.milter(login="ann") == BOTH
    file = ways.site.folder / "dkim/example.test/1-rsa.rsa.pem"
    whole = file.read_bytes()
    file.write_bytes(whole[:100])
    assert ways.milter(login="ann").startswith("451 4.3.0 The message cannot be signed")
    file.unlink()
    assert ways.smtp(ways.port, "AUTH=ann").startswith("451 4.3.0 The message cannot be signed")
    file.write_bytes(whole)
    assert ways.milter(login="ann") == BOTH
    daemon.stop()
    assert f"{file}: not a private key" in daemon.log


def test_the_signature_covers_a_tagged_subject(ways):
    ways.site.use_rules({"name": "ALL", "subject": "Hello", "points": 6})
    ways.site.configure(subject_tag="[SPAM]", own_domains=["example.test"])
    ways.serve({"scan_logins": True})
    assert ways.milter(login="ann") == BOTH
    assert ways.site.history(count=1)[0]["action"] == "tag"
