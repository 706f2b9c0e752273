"""The unix socket, where the kernel says who is asking. Each account may act only as itself."""

import json
import os
import pwd
import socket
import struct

from spamfilter.config.aliases import ADMINISTRATOR
from spamfilter.jobs import EditLists, ShowLessons, ShowLists
from spamfilter.mail.message import Raw
from spamfilter.rules.lists import Kind, make_entry
from spamfilter.servers.services import Services
from spamfilter.servers.spamd.session import Session
from spamfilter.servers.spamd.wire import Failure, Request, Status
from spamfilter.smtp.wire import Wire
from spamfilter.store.lessons import Via

MAX_QUESTION_BYTES = 1024 * 1024
MAX_CONNECTIONS_OF_ACCOUNT = 200  # for each worker

_CREDENTIALS = struct.Struct("iII")  # process, user, group


class AccountSession(Session):
    name = "socket"
    verbs = (*Session.verbs, "ASK")

    def __init__(self, services: Services, connection: Wire) -> None:
        super().__init__(services, connection)
        link = connection.transport.get_extra_info("socket")
        credentials = link.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, _CREDENTIALS.size)
        self._uid: int = _CREDENTIALS.unpack(credentials)[1]
        self.may_teach_site = self._uid in (0, os.geteuid())
        self.group, self.max_connections = f"{self.name} {self._uid}", MAX_CONNECTIONS_OF_ACCOUNT

    async def serve(self, request: Request, message: Raw) -> None:
        if request.verb != "ASK":
            await super().serve(request, message)
            return
        try:
            question = json.loads(message[:MAX_QUESTION_BYTES])
            answer = await self._answer(self.teacher_of(request), **question)
        except (
            json.JSONDecodeError,
            TypeError,
            AttributeError,
            OverflowError,
            RecursionError,
        ) as error:
            raise Failure(Status.EX_PROTOCOL, "not a question") from error
        except ValueError as error:
            raise Failure(Status.EX_DATAERR, str(error)) from error
        body = json.dumps(answer).encode()
        await self.reply({"Content-length": len(body)}, [body])

    def user_of(self, request: Request) -> str:
        if self.may_teach_site:
            return super().user_of(request)
        try:
            login = pwd.getpwuid(self._uid).pw_name
        except KeyError:
            raise Failure(Status.EX_NOPERM, f"no account has the user ID {self._uid}") from None
        named = request.fields.get("user") or login
        is_itself = self.users.name_of(named) == self.users.name_of(login)
        if not is_itself and login not in self.config.users.agents:
            cause = f"{login} may not act for {named}: see users.domains and users.agents"
            raise Failure(Status.EX_NOPERM, cause)
        return named

    def teacher_of(self, request: Request) -> str:
        return self.stored_name(self.user_of(request))

    def via_of(self, request: Request) -> Via:
        return Via.MOVE if request.words("via") == [Via.MOVE] else Via.COMMAND

    async def _answer(
        self,
        user: str,
        /,
        question: str,
        *,
        kind: str = "",
        entries: tuple[str, ...] = (),
        remove: bool = False,
        since: float = 0.0,
    ) -> object:
        if user == ADMINISTRATOR:
            raise ValueError("name a user: the administrator's commands open the database")
        jobs = self.services.jobs
        match question:
            case "lessons":
                return await jobs.call(ShowLessons(user, float(since)))
            case "lists":
                return await jobs.call(ShowLists(user))
            case "edit-lists":
                made = [make_entry(Kind(kind), text, user) for text in entries]
                return await jobs.call(EditLists(made, bool(remove)))
        raise ValueError(f"unknown question {question!r}")
