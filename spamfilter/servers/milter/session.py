"""One connection from the mail server, which may carry many messages."""

from spamfilter.servers.conversation import Conversation, ProtocolError
from spamfilter.servers.milter import wire
from spamfilter.servers.milter.handler import Handler
from spamfilter.servers.milter.message import Client, Message, Recipient
from spamfilter.servers.milter.wire import Agreement, Packets
from spamfilter.servers.services import Services
from spamfilter.smtp.wire import Wire

MAX_MACROS = 200


class Session(Conversation):
    name = "milter"
    # As libmilter: the mail server is silent for as long as its client takes to send a message.
    max_idle_seconds = 7_210.0
    # The mail server does not connect again for the same client, so the next message would fail.
    grace_seconds = 10.0

    def __init__(self, services: Services, handler: Handler, connection: Wire) -> None:
        super().__init__(services, connection)
        self._handler = handler
        self._agreement: Agreement | None = None
        self._client = Client()
        self._message: Message | None = None
        self._sender_macros: dict[str, str] = {}
        self._field_macros = b""  # the packet, which Postfix repeats before each field

    @property
    def is_in_transaction(self) -> bool:
        return self._message is not None

    async def converse(self) -> None:
        packets = Packets()
        try:
            while block := await self.wire.read():
                for command, payload in packets.feed(block):
                    if command == b"D" and payload and payload == self._field_macros:
                        continue
                    if command == b"Q":
                        return
                    answer = self._take(command, payload)
                    if command == b"R":
                        answer = await self._handler.admit(self._begun(), Recipient.of(payload))
                    elif command == b"E":
                        answer = await self._finish()
                    if answer:
                        await self.send(answer)
            if packets.is_mid_packet or self._message:
                raise ProtocolError(
                    f"cut off in a {'packet' if packets.is_mid_packet else 'message'}"
                )
        finally:
            self._drop_message()

    def _take(self, command: bytes, payload: bytes) -> bytes:
        if command == b"O":
            self._agreement = Agreement.on(payload)
            return self._agreement.encode()
        if not self._agreement:
            raise ProtocolError(f"packet {command!r} before the offer of options")
        match command:
            case b"D":
                self._field_macros = payload if payload[:1] == b"L" and self._message else b""
                self._take_macros(payload[:1], wire.strings(payload[1:]))
                return b""
            case b"L":
                name, value = wire.strings(payload, at_least=2)[:2]
                self._begun().add_field(name, self._agreement.space + value)
            case b"B" | b"E":
                self._begun().add_body(payload)
            case b"M":
                self._begin(Recipient.of(payload))
            case b"C":
                self._client.connect(payload)
            case b"H":
                self._client.helo = wire.text(wire.strings(payload, at_least=1)[0])
            case b"A" | b"K":
                self._drop_message()
                self._client = Client() if command == b"K" else self._client
                return b""
            case b"R" | b"T" | b"N" | b"U":
                pass
            case _:
                raise ProtocolError(f"unknown packet {command!r}")
        return self._agreement.go_on(command)

    def _take_macros(self, stage: bytes, words: list[bytes]) -> None:
        if stage == b"M":
            macros = self._sender_macros = {}
        elif stage in b"CH" or not self._message:
            macros = self._client.macros
        else:
            macros = self._message.macros
        for name, value in zip(words[::2], words[1::2], strict=False):
            macros[wire.text(name).strip("{}")] = wire.text(value)
        if len(macros) > MAX_MACROS:
            raise ProtocolError(f"more than {MAX_MACROS} macros")

    def _begin(self, sender: Recipient) -> None:
        self._drop_message()
        self._message = Message(self._client, sender.party, self.config.proxy.max_message_size)
        self._message.macros, self._sender_macros = self._sender_macros, {}

    def _begun(self) -> Message:
        if not self._message:
            raise ProtocolError("a part of a message came before its sender")
        return self._message

    async def _finish(self) -> bytes:
        assert self._agreement is not None
        answer = await self._handler.finish(self._begun(), self._agreement.space)
        self._drop_message()
        return answer

    def _drop_message(self) -> None:
        if self._message:
            self._message.close()
        self._message, self._field_macros = None, b""
