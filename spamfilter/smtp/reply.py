"""SMTP replies, and every one of them that the proxy or the milter makes itself."""

from functools import lru_cache
from typing import NamedTuple


class Reply(NamedTuple):
    code: int
    text: str  # lines are separated by LF

    @property
    def is_success(self) -> bool:
        return 200 <= self.code < 300

    @property
    def is_permanent(self) -> bool:
        return self.code >= 500

    def as_temporary(self) -> "Reply":
        return Reply(451, f"4{self.text[1:]}") if self.is_permanent else self

    @lru_cache(maxsize=32)  # noqa: B019 (most replies are the same for every message)
    def encode(self) -> bytes:
        *lines, last = self.text.split("\n")
        text = "".join([f"{self.code}-{line}\r\n" for line in lines])
        return f"{text}{self.code} {last}\r\n".encode("utf-8", "surrogateescape")


class Refusal(Exception):
    """Ends a command with this reply. The `cause` is for the log, not for the stranger."""

    def __init__(self, reply: Reply, cause: str = "") -> None:
        super().__init__(cause or reply.text)
        self.reply = reply
        self.cause = cause


class NextHopRefusal(Refusal):
    """The next hop's own answer, which is passed on as it is."""


OK = Reply(250, "2.0.0 Ok")
DONE = Reply(250, "OK")
CANNOT_VERIFY = Reply(252, "2.0.0 Cannot verify the address; send the mail to find out")
BYE = Reply(221, "2.0.0 Bye")
SEND_DATA = Reply(354, "End data with <CR><LF>.<CR><LF>")

SHUTTING_DOWN = Reply(421, "4.3.2 Restarting, try again")
TIMED_OUT = Reply(421, "4.4.2 Idle for too long")
TOO_MANY_CONNECTIONS = Reply(421, "4.3.2 Too many connections, try again later")
NOT_TRUSTED = Reply(421, "4.7.1 This filter does not take mail from your address")
LOCAL_FAULT = Reply(451, "4.3.0 Local error, try again later")
BUSY = Reply(451, "4.3.2 Too busy, try again later")
NOT_STORED = Reply(451, "4.3.0 The message cannot be stored now, try again later")
NO_VIRUS_SCAN = Reply(451, "4.3.0 The message cannot be scanned for viruses now, try again later")
NOT_SIGNED = Reply(451, "4.3.0 The message cannot be signed now, try again later")
NEXT_HOP_DOWN = Reply(451, "4.4.1 The next hop is not answering, try again later")
NO_ROOM = Reply(452, "4.3.1 No room to store the message, try again later")
TOO_MANY_RECIPIENTS = Reply(452, "4.5.3 Too many recipients")
GREYLISTED = Reply(451, "4.7.1 Greylisted, try again in a few minutes")
FLOODING = Reply(451, "4.7.1 Too much mail from your domain or network, try again later")
LOGIN_STOPPED = Reply(451, "4.7.1 Mail from this login is stopped for now")
SEND_SEPARATELY = Reply(452, "4.5.3 Send to this recipient separately")
SEND_AGAIN = Reply(451, "4.5.3 Try again, so that these recipients can get separate copies")

UNKNOWN_COMMAND = Reply(500, "5.5.2 Command not recognized")
LINE_TOO_LONG = Reply(500, "5.5.2 Command line too long")
TOO_MANY_UNKNOWN = Reply(502, "5.5.1 Too many unrecognized commands, goodbye")
BAD_SYNTAX = Reply(501, "5.5.4 Bad address or parameter")
GREET_FIRST = Reply(503, "5.5.1 Send EHLO first")
IN_TRANSACTION = Reply(503, "5.5.1 A message has already been started")
MAIL_FIRST = Reply(503, "5.5.1 Send MAIL first")
NO_RELAYING = Reply(550, "5.7.1 Relaying is not allowed")
NO_XFORWARD = Reply(550, "5.7.0 XFORWARD is not allowed")
BLOCKED = Reply(550, "5.7.1 This recipient does not take mail from you")
REPORT_NEEDS_LOGIN = Reply(550, "5.7.1 Log in to send to this address")
NOT_A_REPORT = Reply(550, "5.6.0 Forward the message as an attachment, to one report address")
TOO_LARGE = Reply(552, "5.3.4 Message too large")
NO_UTF8 = Reply(553, "5.6.7 The next hop does not take UTF-8 in addresses or headers")
NO_RECIPIENTS = Reply(554, "5.5.1 No valid recipients")
NO_EIGHT_BIT = Reply(554, "5.6.3 The next hop does not take 8-bit mail")
LOOP = Reply(554, "5.4.6 Too many hops: the message is in a loop")
