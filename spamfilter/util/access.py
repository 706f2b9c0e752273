"""Who may read and write a file."""

import errno
import os
import stat
from pathlib import Path


def copy_access(model: Path, descriptor: int) -> None:
    """Gives an open file another's owner, mode, access list and security label."""
    old = model.stat()
    os.fchown(descriptor, old.st_uid, old.st_gid)
    os.fchmod(descriptor, stat.S_IMODE(old.st_mode))
    try:
        for name in os.listxattr(model):
            if name in ("system.posix_acl_access", "security.selinux"):
                os.setxattr(descriptor, name, os.getxattr(model, name))
    except OSError as error:
        if error.errno != errno.ENOTSUP:
            raise
