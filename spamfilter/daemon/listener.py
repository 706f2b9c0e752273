"""The listening socket, which the supervisor opens and all workers accept from."""

import errno
import socket
from pathlib import Path

from spamfilter.addresses import Address
from spamfilter.errors import UserError, cause_of

BACKLOG = 1024
# Who may connect is decided by the group, and by the permissions of the folder.
_SOCKET_MODE = 0o660


def listen(address: Address) -> socket.socket:
    try:
        if address.path:
            return _listen_on_path(address.path)
        family = socket.AF_INET6 if ":" in address.host else socket.AF_INET
        return socket.create_server((address.host, address.port), family=family, backlog=BACKLOG)
    except OSError as error:
        raise UserError(f"cannot listen on {address}: {cause_of(error)}") from error


def _listen_on_path(path: Path) -> socket.socket:
    if path.is_socket():
        with socket.socket(socket.AF_UNIX) as probe:
            if probe.connect_ex(str(path)) == errno.ECONNREFUSED:
                path.unlink()  # left by a daemon that has ended
    listener = socket.create_server(str(path), family=socket.AF_UNIX, backlog=BACKLOG)
    path.chmod(_SOCKET_MODE)
    return listener
