"""Talks to each server that mail depends on."""

import asyncio
import os
import smtplib
import socket
from collections.abc import Iterator
from email.utils import formatdate, make_msgid

from spamfilter.config import Config
from spamfilter.config.endpoints import Address, NextHop
from spamfilter.daemon.listener import WayIn, ways_in
from spamfilter.errors import UserError, cause_of
from spamfilter.servers.milter import wire as milter
from spamfilter.servers.spamd.client import request
from spamfilter.smtp.client import Client
from spamfilter.smtp.connecting import connect
from spamfilter.smtp.reply import Refusal
from spamfilter.tools.doctor.finding import Finding, fault, ok, warning

TIMEOUT_SECONDS = 15

_OUR_GREETING = b"ESMTP spamfilter"


def check_ways_in(config: Config) -> Iterator[Finding]:
    for way, address in ways_in(config).items():
        try:
            _probe(way, address)
        except (OSError, UserError) as error:
            reason = error.__cause__ or error
            cause = cause_of(reason) if isinstance(reason, OSError) else reason
            advice = "Start or reload it, and read its log: journalctl -u spamfilter"
            yield fault("Daemon", f"no {way} on {address}: {cause}", advice)
        else:
            yield ok("Daemon", f"the {way} answers on {address}")
    if (config.proxy.enabled or config.outgoing.listen) and any(
        not network.range.prefixlen for network in config.trusted_networks
    ):
        text = "trusted_networks lets anyone hand mail to the next hop"
        yield fault("Open relay", text, "Name only your own mail hosts there.")
    if config.observe:
        text = "nothing is tagged or refused"
        advice = (
            "To end it, run `spamfilter setup --go-live`; without `setup`, set observe to false."
        )
        yield warning("Trial", text, advice)


def check_next_hops(config: Config) -> Iterator[Finding]:
    hops = {"proxy.next_hop": config.proxy.next_hop} if config.proxy.enabled else {}
    if config.milter.copies_to:
        hops["milter.copies_to"] = NextHop("smtp", config.milter.copies_to)
    if (config.may_hold or config.outgoing.listen) and config.unfiltered_hop not in hops.values():
        hops["quarantine.release_to"] = config.unfiltered_hop
    for setting, hop in hops.items():
        if hop.protocol == "maildir":
            text = f"all mail goes into {hop.address.path}"
            yield warning("Next hop", text, f"Set {setting} to your mail server.")
            continue
        try:
            asyncio.run(_greet(hop))
        except Refusal as refusal:
            advice = f"Start the server there, or correct {setting}"
            unused = ", or set proxy.enabled to false" if setting.startswith("proxy") else ""
            yield fault("Next hop", str(refusal), f"{advice}{unused}.")
        else:
            yield ok("Next hop", f"{hop} answers")


def check_greeting(address: Address) -> Iterator[Finding]:
    try:
        asyncio.run(_greet(NextHop("smtp", address)))
    except Refusal as refusal:
        yield fault("Mail server", str(refusal), "Start it.")


def is_another_server(address: Address) -> bool:
    """Whether something else answers where the proxy would listen."""
    try:
        _probe(WayIn.PROXY, address)
    except OSError:
        return False
    except UserError:
        return True
    return False


def send_test_message(address: Address | None, recipient: str, message_id: str = "") -> Finding:
    topic = "Test message"
    if not address:
        text = "scanned, but not sent, since only Postfix's settings can be read"
        return warning(topic, text, "Send one through yours with examples/send.py.")
    try:
        with _Smtp(address) as server:
            server.sendmail("", [recipient], _test_message(recipient, message_id))
    except smtplib.SMTPRecipientsRefused as error:
        ((code, said),) = error.recipients.values()
    except smtplib.SMTPResponseException as error:
        code, said = error.smtp_code, os.fsencode(error.smtp_error)
    except UnicodeError:
        return fault(topic, f"{recipient} is not an ASCII address", "Name another with --to.")
    except OSError as error:
        return fault(topic, f"{address}: {cause_of(error)}", "Start the server there.")
    else:
        return ok(topic, f"taken on {address}; it should reach {recipient} with X-Spam headers")
    answer = f"{address} answered {code} {said.decode(errors='replace')}"
    return fault(topic, answer, "Fix the faults above, or name a real mailbox with --to.")


class _Smtp(smtplib.SMTP):
    """Which can also reach a unix socket."""

    def __init__(self, address: Address) -> None:
        self._address = address
        super().__init__("unused", local_hostname=socket.gethostname())

    def _get_socket(self, *_: object) -> socket.socket:
        return connect(self._address, TIMEOUT_SECONDS)


def _probe(way: WayIn, address: Address) -> None:
    if way in (WayIn.SPAMD, WayIn.SOCKET):
        request(address, "CHECK", {}, _test_message("postmaster"), TIMEOUT_SECONDS)
        return
    with connect(address, TIMEOUT_SECONDS) as link:
        if way is WayIn.WEB:
            return
        expected = _OUR_GREETING
        if way is WayIn.MILTER:
            link.sendall(expected := milter.Agreement(milter.VERSION, 0).encode())
        if expected not in (answer := link.recv(1_000)):
            raise UserError(f"the answer is {answer.decode(errors='replace').strip()!r}")


async def _greet(hop: NextHop) -> None:
    client = Client(hop, TIMEOUT_SECONDS)
    await client.connect(socket.gethostname())
    client.close()


def _test_message(recipient: str, message_id: str = "") -> bytes:
    host = socket.gethostname()
    recipient += "" if "@" in recipient else f"@{host}"
    return (
        f"From: spamfilter doctor <postmaster@{host}>\r\nTo: <{recipient}>\r\n"
        f"Date: {formatdate()}\r\nMessage-ID: {message_id or make_msgid(domain=host)}\r\n"
        "Subject: A test of the spam filter\r\n\r\n"
        "If this message has an X-Spamfilter header, it has passed the filter.\r\n"
    ).encode()
