"""What the proxy owes to the message and the envelope, whatever the verdict."""

import re
import socket
import subprocess
from pathlib import Path

import dkim
import pytest

from tests.support.mail import GTUBE, field, is_tagged, message
from tests.support.site import Site, free_port, wait_for
from tests.support.smtp import DROP, HANG, Client, NextHop, send, stuffed


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    site, hop = Site(tmp_path_factory.mktemp("transit")), NextHop()
    site.configure(proxy={"next_hop": f"127.0.0.1:{hop.port}", "next_hop_timeout": 2})
    site.serve()
    yield site, hop
    site.close()
    hop.close()


@pytest.fixture
def line(running):
    site, hop = running
    hop.reset()
    return site.port, hop


def test_ham_arrives_whole_under_our_fields(line):
    port, hop = line
    assert send(port, message()) == "250 2.0.0 queued"
    (mail,) = hop.delivered
    assert mail.raw.endswith(message())
    added = re.findall(rb"(?m)^([\w-]+):", mail.raw.removesuffix(message()))
    assert added == [b"Received", b"X-Spam-Status", b"X-Spam-Level", b"X-Spamfilter-ID"]
    assert field(mail.raw, "X-Spam-Status")[0].startswith("No, score=0.0 required=5.0 tests=none")


@pytest.mark.parametrize("step", ["connect", "EHLO", "MAIL", "RCPT", "DATA", "."])
@pytest.mark.parametrize("fault", [DROP, "450 4.0.0 later", "421 4.0.0 bye", "what?"])
def test_a_next_hop_in_trouble_means_try_again(line, step, fault):
    port, hop = line
    hop.answers[step] = fault
    assert send(port, message()).startswith("45")
    assert not hop.delivered
    hop.answers.clear()
    assert send(port, message()).startswith("250")


@pytest.mark.parametrize("step", ["connect", "RCPT", "."])
def test_a_next_hop_that_hangs_means_try_again(line, step):
    port, hop = line
    hop.answers[step] = HANG
    assert send(port, message()).startswith("451 4.4.1")


@pytest.mark.parametrize("step", ["MAIL", "RCPT", "DATA", "."])
def test_the_next_hops_refusal_is_passed_on(line, step):
    port, hop = line
    hop.answers[step] = "554-5.7.1 not\r\n554 5.7.1 here"
    assert send(port, message()) == "554-5.7.1 not\r\n554 5.7.1 here"


def test_an_answer_that_comes_before_the_message_is_not_a_delivery(line):
    port, hop = line
    hop.answers["DATA"] = "354 go on\r\n250 early"
    assert send(port, message()).startswith("451")


def test_a_stray_answer_is_not_given_to_the_next_sender(line):
    port, hop = line
    hop.answers["."] = "250 queued\r\n550 stray"
    assert [send(port, message()) for _ in range(3)] == ["250 queued"] * 3
    assert len(hop.delivered) == 3


def test_success_in_answer_to_data_is_not_a_delivery(line):
    port, hop = line
    hop.answers["DATA"] = "250 2.0.0 whatever"
    assert send(port, message()).startswith("451")


def test_a_next_hop_that_is_down_means_try_again(site):
    site.configure(proxy={"next_hop": f"127.0.0.1:{free_port()}"})
    daemon = site.serve()
    with Client(site.port) as client:
        client.link.sendall(b"MAIL FROM:<a@example.org>\r\nRCPT TO:<b@example.test>\r\nDATA\r\n")
        assert [client.reply()[:3] for _ in range(3)] == ["451"] * 3
    assert "Connection refused" in daemon.log


def test_a_next_hop_that_tired_of_a_slow_sender_is_called_again(line):
    port, hop = line
    with Client(port) as client:
        client.begin(to=["a@example.test", "b@example.test"])
        hop.drop_connections()
        assert client.say(message() + b".").startswith("250")
    assert [mail.recipients for mail in hop.delivered] == [["a@example.test", "b@example.test"]]


def test_parameters_are_relayed_unchanged(line):
    port, hop = line
    commands = [
        "MAIL FROM:<a@example.org> RET=HDRS ENVID=aB+2Bc AUTH=<> BODY=8BITMIME SIZE=200",
        "RCPT TO:<b@example.test> NOTIFY=DELAY,FAILURE ORCPT=rfc822;B@example.org",
        f"RCPT TO:<c@example.test> ORCPT=rfc822;{'c' * 480}@example.org NOTIFY=NEVER",
        "DATA",
    ]
    with Client(port) as client:
        for name in ("PIPELINING", "SIZE 104857600", "8BITMIME", "DSN", "SMTPUTF8", "XFORWARD"):
            assert name in client.features
        assert [client.say(command)[:3] for command in commands] == ["250"] * 3 + ["354"]
        client.say(message() + b".")
    assert hop.delivered[0].commands == commands


def test_only_what_the_next_hop_can_do_is_announced_or_sent(site, hop):
    hop.extensions = []
    site.serve()
    with Client(site.port) as client:
        assert not re.search("DSN|8BITMIME|SMTPUTF8", client.features)
        assert client.say("MAIL FROM:<é@example.org> SMTPUTF8").startswith("553 5.6.7")
        for body, expected in (("Grüße", "554 5.6.3"), ("Greetings", "250")):
            client.say("MAIL FROM:<a@example.org> RET=HDRS BODY=8BITMIME")
            client.say("RCPT TO:<b@example.test> NOTIFY=NEVER")
            client.say("DATA")
            assert client.say(message(body) + b".").startswith(expected)
    (mail,) = hop.delivered
    assert mail.commands == ["MAIL FROM:<a@example.org>", "RCPT TO:<b@example.test>", "DATA"]


@pytest.mark.parametrize(
    "raw",
    [
        message("x" * 1_001),
        message("x" * 1_000_000),
        message(".\n..\n.woff\n."),
        message(b"Gr\xfc\xdfe \x00 \xff"),
        message("." * 70 + "\n" + ".line\n" * 600_000),
        b".starts with a dot and has no header\r\n",
        b"Subject: no body\r\n",
        b"",
    ],
    ids=lambda raw: f"{len(raw)} bytes",
)
def test_content_is_relayed_byte_for_byte(line, raw):
    port, hop = line
    assert send(port, raw).startswith("250")
    assert re.split(rb"X-Spamfilter-ID: \w+\r\n", hop.delivered[0].raw)[1] == raw


def test_a_dkim_signature_still_verifies(line, require):
    require("openssl")
    port, hop = line
    key = subprocess.check_output(["openssl", "genrsa", "-traditional", "2048"])
    public = subprocess.check_output(["openssl", "rsa", "-pubout"], input=key)
    record = b"v=DKIM1; p=" + b"".join(public.splitlines()[1:-1])
    raw = message(f"trailing space \n.\n{'y' * 1500}\nGrüße\n{GTUBE}", Subject="folded\r\n\tline")
    signature = dkim.sign(raw, b"s", b"example.org", key, canonicalize=(b"simple", b"simple"))
    send(port, signature + raw)
    assert is_tagged(hop.delivered[0].raw)
    assert dkim.verify(hop.delivered[0].raw, dnsfunc=lambda name, timeout: record)


@pytest.mark.parametrize(
    "path",
    [
        "",
        '"a b"@example.org',
        '"a> b"@example.org',
        '"a"@example.org',
        "a@example.org.",
        "Postmaster",
        "=?utf-8?q?x?=@example.org",
        "Mixed.Case@Example.ORG",
        "@relay.example:a@example.org",
        "a@",
    ],
)
def test_addresses_are_relayed_as_written(line, path):
    port, hop = line
    recipient = path or "b@example.test"
    send(port, message(GTUBE), sender=path, to=[recipient])
    assert hop.delivered[0].commands[:2] == [f"MAIL FROM:<{path}>", f"RCPT TO:<{recipient}>"]
    assert is_tagged(hop.delivered[0].raw)


def test_commands_as_clients_really_type_them(line):
    port, hop = line
    with Client(port) as client:
        for command in ("mail from: <é@bücher.example> smtputf8", "rcpt to:b@example.test", "data"):
            assert client.say(command)[0] in "23"
        client.say(message() + b".")
    expected = ["MAIL FROM:<é@bücher.example> smtputf8", "RCPT TO:<b@example.test>"]
    assert hop.delivered[0].commands[:2] == expected


@pytest.mark.parametrize("argument", ["FROM:<a@", "FROM:", "TO:<a@b>", "FROM:<a\rRSET@b>", ""])
def test_a_malformed_command_is_refused_and_the_session_goes_on(line, argument):
    with Client(line[0]) as client:
        assert client.say(f"MAIL {argument}").startswith("501")
        assert client.send(message()).startswith("250")


@pytest.mark.parametrize(
    "end", [b"\n.\r\n", b"\n.\n", b"\r\n.\n", b"\r.\r", b"\r\n.\r", b"\r.\r\n"]
)
def test_a_false_end_never_makes_two_messages(line, end):
    port, hop = line
    second = b"MAIL FROM:<boss@example.test>\r\nRCPT TO:<c@example.test>\r\nDATA\r\nSmuggled\r\n"
    with Client(port) as client:
        client.begin()
        assert client.say(b"Subject: one\r\n\r\ntext" + end + second + b".").startswith("250")
        assert client.say("NOOP") == "250 OK"
    (mail,) = hop.delivered
    assert mail.raw.endswith(second)
    assert not re.search(rb"(?<!\r)\n|\r(?!\n)", mail.raw)


def test_pipelined_messages_are_answered_in_order(line):
    port, hop = line
    start = b"MAIL FROM:<a@example.org>\r\nRCPT TO:<b@example.test>\r\nDATA\r\n"
    with Client(port) as client:
        client.link.sendall(
            b"".join(start + message(text) + b".\r\n" for text in "12") + b"QUIT\r\n"
        )
        codes = [client.reply()[:3] for _ in range(9)]
    assert codes == ["250", "250", "354", "250"] * 2 + ["221"]
    assert [mail.raw[-3:] for mail in hop.delivered] == [b"1\r\n", b"2\r\n"]


def test_a_message_that_is_cut_off_is_not_relayed(line):
    port, hop = line
    with Client(port) as client:
        client.begin()
        client.link.sendall(message("half"))
    assert send(port, message("whole")).startswith("250")
    assert [mail.raw[-7:] for mail in hop.delivered] == [b"whole\r\n"]


def test_one_byte_over_the_limit_gets_one_552(site, hop):
    fits = message(".dot\n" * 100)
    site.configure(proxy={"max_message_size": len(fits)})
    daemon = site.serve()
    status = Path(f"/proc/{daemon.workers[0]}/status")

    def peak_kilobytes():
        return int(re.search(r"VmHWM:\s*(\d+)", status.read_text())[1])

    with Client(site.port) as client:
        assert client.say(f"MAIL FROM:<> SIZE={len(fits) + 1}").startswith("552")
        assert client.send(b"X" + fits).startswith("552 5.3.4")
        assert not hop.delivered
        assert client.send(fits).startswith("250")
        before = peak_kilobytes()
        assert client.send(message("x" * 60_000_000)).startswith("552")
        assert peak_kilobytes() - before < 10_000
    assert len(hop.delivered) == 1


def test_each_recipient_gets_the_next_hops_answer(line):
    port, hop = line
    hop.answers["RCPT TO:<b@"] = "550 5.1.1 unknown"
    with Client(port) as client:
        client.say("MAIL FROM:<sender@example.org>")
        replies = [client.say(f"RCPT TO:<{who}@example.test>") for who in "abc"]
        assert replies == ["250 2.0.0 ok", "550 5.1.1 unknown", "250 2.0.0 ok"]
        client.say("DATA")
        client.say(stuffed(message()) + b".")
    assert [mail.recipients for mail in hop.delivered] == [["a@example.test", "c@example.test"]]


def test_lmtp_answers_for_every_recipient(site, hop):
    site.configure(proxy={"next_hop": f"lmtp:127.0.0.1:{hop.port}"})
    site.serve()
    to = [f"{who}@example.test" for who in "abc"]
    assert send(site.port, message(), to=to).startswith("250")
    hop.answers[".c@"] = "552 5.2.2 full"
    assert send(site.port, message(), to=to).startswith("552")
    hop.answers[".b@"] = "451 4.2.0 later"
    assert send(site.port, message(), to=to).startswith("451")


def test_a_maildir_takes_mail_and_a_broken_one_defers_it(site):
    site.serve("--next-hop", "maildir:Maildir")
    assert send(site.port, message()).startswith("250")
    (file,) = (site.folder / "Maildir/new").iterdir()
    assert file.read_bytes().startswith(b"Return-Path: <sender@example.org>\r\n")
    assert file.read_bytes().endswith(message())
    (site.folder / "Maildir/tmp").rmdir()
    site.write("Maildir/tmp", "in the way")
    assert send(site.port, message()).startswith("452")


def test_xforward_is_passed_on_for_one_message(line):
    port, hop = line
    with Client(port) as client:
        assert client.say("XFORWARD ADDR=192.0.2.7 HELO=he+2Blo PORT=25").startswith("250")
        assert client.say("XFORWARD COLOUR=red").startswith("501")
        client.send(message())
        client.send(message())
    assert hop.delivered[0].commands[:2] == ["XFORWARD ADDR=192.0.2.7", "XFORWARD HELO=he+2Blo"]
    assert hop.delivered[1].commands[0].startswith("MAIL")


def test_only_trusted_peers_are_served(site, hop):
    site.configure(trusted_networks=["10.0.0.0/8"])
    daemon = site.serve()
    with Client(site.port, source="127.0.0.2", greet=False) as client:
        assert client.greeting.startswith("421 4.7.1")
        assert client.reply() == ""
    wait_for(lambda: "127.0.0.2, which is not in trusted_networks" in daemon.log)
    assert send(site.port, message()).startswith("250")


def test_a_loop_is_ended(line):
    hops = b"Received: by relay.example\r\n"
    assert send(line[0], hops * 100 + message()).startswith("250")
    assert send(line[0], hops * 101 + message()).startswith("554 5.4.6")


def test_a_client_that_closes_its_half_after_the_dot_still_gets_the_answer(site, hop):
    daemon = site.serve()
    for farewell in (b"QUIT\r\n", b""):
        with Client(site.port) as client:
            client.begin()
            client.link.sendall(message() + b".\r\n" + farewell)
            client.link.shutdown(socket.SHUT_WR)
            assert [client.reply()[:3] for _ in range(2)] == ["250", "221" if farewell else ""]
    assert len(hop.delivered) == 2 and "ERROR" not in daemon.log


def test_commands_that_carry_no_mail(line):
    with Client(line[0], greet=False) as client:
        said = ["MAIL FROM:<>", "HELO", "HELO a.example", "VRFY ann", "VRFY", "", "MAIL FROM:<>"]
        said += ["RSET now", "RSET", "RCPT TO:<b@example.test>", "NOOP words", "QUIT"]
        codes = " ".join(client.say(command)[:3] for command in said)
        assert codes == "503 501 250 252 501 500 250 501 250 503 250 221"
        assert client.reply() == ""


@pytest.mark.parametrize("size", [4_097, 2_000_000])
def test_no_part_of_a_command_that_is_too_long_is_obeyed(line, size):
    with Client(line[0]) as client:
        assert client.say("NOOP ".ljust(4_096, "x")) == "250 OK"
        assert client.say("QUIT".rjust(size)) == "500 5.5.2 Command line too long"
        assert client.send(message()).startswith("250")


def test_a_client_that_speaks_another_protocol_is_dropped(line):
    with Client(line[0]) as client:
        said = ["GET / HTTP/1.1", "STARTTLS", "HELP", b"\xff\xfe", "EXPN all"]
        assert [client.say(command)[:3] for command in said] == ["500"] * 4 + ["502"]
        assert client.reply() == ""


def test_a_message_is_seen_through_though_its_client_has_left(line):
    port, hop = line
    with Client(port) as client:
        client.begin()
        client.link.sendall(message("whole") + b".\r\n")
    wait_for(lambda: hop.delivered)
    assert hop.delivered[0].raw.endswith(message("whole"))
