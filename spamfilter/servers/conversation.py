"""What the connections of all protocols have in common. A fault ends only its own."""

import asyncio
import logging
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import ClassVar

from spamfilter.errors import cause_of, printable
from spamfilter.sender.client import is_trusted
from spamfilter.servers.services import MAX_CONNECTIONS, Services
from spamfilter.smtp.wire import Wire
from spamfilter.util.addresses import IPAddress, ip_address

log = logging.getLogger(__name__)


class ProtocolError(Exception):
    """The client has broken the protocol, as the text says."""


class Conversation(ABC):
    name: ClassVar[str]
    max_idle_seconds: ClassVar[float]
    grace_seconds = 1.0

    def __init__(self, services: Services, wire: Wire) -> None:
        self.group = self.name  # of the connections that count against one limit
        self.max_connections = MAX_CONNECTIONS
        self.services = services
        self.config = services.config
        self.wire = wire
        self.peer: IPAddress | None = None  # on a Unix socket

    @property
    @abstractmethod
    def is_in_transaction(self) -> bool: ...

    @abstractmethod
    async def converse(self) -> None: ...

    @property
    def last_active(self) -> float:
        return self.wire.last_active

    async def run(self) -> None:
        """A client that leaves does not cancel this, so a whole message is always seen through."""
        connections = self.services.traffic.connections[self.group]
        connections.add(self)
        try:
            if isinstance(name := self.wire.transport.get_extra_info("peername"), tuple):
                self.peer = ip_address(name[0])
            if self.peer and not is_trusted(self.peer, self.config.trusted_networks):
                self.refuse_stranger()
            elif len(connections) > self.max_connections:
                self.refuse_crowd()
            else:
                await self.converse()
            await self.wire.close()  # or a worker might end with a reply unsent
        except (ProtocolError, OSError) as error:
            cause = cause_of(error) if isinstance(error, OSError) else str(error)
            log.warning("%s: closed a connection: %s", self.name, printable(cause))
        except Exception:
            log.exception("%s: closed a connection after a fault", self.name)
        finally:
            connections.discard(self)
            self.wire.transport.abort()

    def refuse_stranger(self) -> None:
        raise ProtocolError(f"{self.peer} is not in trusted_networks")

    def refuse_crowd(self) -> None:
        raise ProtocolError(f"more than {self.max_connections:,} connections")

    def close_for_restart(self) -> None:
        self.wire.transport.close()

    async def send(self, data: bytes) -> None:
        self.wire.write(data)
        await self.wire.drain()


class AcceptedWire(Wire):
    """Begins a conversation as soon as it is connected."""

    def __init__(self, begin: Callable[[Wire], Conversation]) -> None:
        super().__init__(timeout=0)
        self._begin = begin

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        super().connection_made(transport)
        conversation = self._begin(self)
        self.timeout = conversation.max_idle_seconds
        self._task = self._loop.create_task(conversation.run())

    def eof_received(self) -> bool:
        """Exim sends QUIT with the final dot, and closes its half, but still needs the answer."""
        super().eof_received()
        return True
