"""Runs the servers' own programs, and has each service take up its new files."""

import os
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from spamfilter.errors import UserError, cause_of

MAX_COMMAND_SECONDS = 960  # the daemon's unit allows 15 minutes for a start

FILTER, POSTFIX, EXIM, DOVECOT = SERVICES = ("spamfilter", "postfix", "exim4", "dovecot")


def find_program(name: str) -> str | None:
    return shutil.which(name, path=f"{os.environ.get('PATH', '')}:/usr/sbin")


def run(program: str, *words: str | Path) -> str:
    try:
        done = subprocess.run(
            [find_program(program) or program, *words],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="surrogateescape",
            timeout=MAX_COMMAND_SECONDS,
        )
    except OSError as error:
        raise UserError(f"{program}: {cause_of(error)}") from error
    except subprocess.TimeoutExpired as error:
        raise UserError(f"{program} has not ended within {MAX_COMMAND_SECONDS} s") from error
    if done.returncode:
        said = " ".join(done.stderr.strip().splitlines()[-3:]) or f"status {done.returncode}"
        raise UserError(f"`{' '.join(map(str, (program, *words)))}` failed: {said}")
    return done.stdout


@dataclass(frozen=True)
class Host:
    """Where the servers' files are, and how each is reloaded."""

    postfix: Path
    exim: Path
    dovecot: Path
    clamav: Path
    own_commands: Mapping[str, Sequence[str]]  # by service

    @property
    def uses_systemd(self) -> bool:
        return FILTER not in self.own_commands

    def check_running(self, service: str) -> None:
        """The others are restarted, which starts them too."""
        commands = {
            POSTFIX: ("postfix", "-c", str(self.postfix), "status"),
            DOVECOT: ("doveadm", "-c", str(self.dovecot / "dovecot.conf"), "service", "status"),
        }
        if service in commands and service not in self.own_commands:
            try:
                run(*commands[service])
            except UserError as error:
                raise UserError(f"{service} is not running, so start it first: {error}") from error

    def reload(self, service: str) -> None:
        usual = {
            # Unlike a reload, a restart returns only when the new settings are in force.
            FILTER: ("systemctl", "restart", FILTER),
            POSTFIX: ("postfix", "-c", str(self.postfix), "reload"),
            EXIM: ("systemctl", "restart", EXIM),
            DOVECOT: ("doveadm", "-c", str(self.dovecot / "dovecot.conf"), "reload"),
        }
        run(*self.own_commands.get(service, usual[service]))


def unit_property(unit: str, name: str) -> str:
    return run("systemctl", "show", "--value", f"--property={name}", unit).strip()
