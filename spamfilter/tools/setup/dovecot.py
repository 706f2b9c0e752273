"""Has Dovecot file tagged mail, and pass on what users move. Its present scripts go on running."""

import json
import re
from pathlib import Path

from spamfilter.config import Config
from spamfilter.tools.setup.files import EXAMPLES, Change, appended, change_to, example, read
from spamfilter.tools.setup.programs import find_program, run
from spamfilter.tools.setup.server import Connection

_EXAMPLE = "99-spamfilter.conf"
_BY_HAND = f"conf.d/{_EXAMPLE}"
_SETTINGS = "spamfilter.conf"
_INCLUDE = f"!include_try {_SETTINGS}"
_FILING = "file-spam.sieve"
_SCRIPTS = (_FILING, "learn-spam.sieve", "learn-ham.sieve")
_HELPER = "spamfilter-learn"
_USUAL_SCRIPTS = "/etc/dovecot/spamfilter"
_USUAL_SOCKET = "/var/lib/spamfilter/spamfilter.sock"
_NO_FILING = "# Empty during the trial. `spamfilter setup --go-live` has it file spam.\n"
_VARIABLES = {
    "{domain}": r"%d|%\{domain\}|%\{user *\| *domain[^}]*\}",
    "{user}": r"%[nu]|%\{(?:user|username)\}|%\{user *\| *(?:username|lower)[^}]*\}",
}


class Dovecot:
    def __init__(self, folder: Path) -> None:
        self._folder = folder.absolute()
        self._file = self._folder / "dovecot.conf"
        self._scripts = self._folder / "spamfilter"
        self.version = run("dovecot", "--version").split()[0]
        self._settings = run("doveconf", "-c", self._file, "-n")

    @classmethod
    def found_in(cls, folder: Path) -> "Dovecot | None":
        return (
            cls(folder) if (folder / "dovecot.conf").exists() and find_program("dovecot") else None
        )

    @property
    def maildirs(self) -> list[str]:
        if self._value("mail_driver") == "maildir":
            place = self._value("mail_path")
        elif (location := self._value("mail_location")).startswith("maildir:"):
            place = location.split(":")[1]
        else:
            return []
        home = self._field("home") or self._value("mail_home") or "/home/{user}"
        place = re.sub(r"^~|%h|%\{home\}", lambda _: home, place)
        for name, written in _VARIABLES.items():
            place = re.sub(written, name, place)
        return [] if "%" in place else [place]

    @property
    def mail_account(self) -> str:
        """The one that owns all virtual users' mail, if there is one."""
        return self._field("uid") or self._value("mail_uid")

    def connection(self, config: Config, *, is_live: bool) -> Connection:
        if obstacle := self._obstacle():
            return Connection(notes=[f"Dovecot is left as it is: {obstacle}."])
        filing = change_to(self._scripts / _FILING, self._script(_FILING))
        if _is_connected(self._folder):  # and the administrator may have edited it, or the scripts
            return Connection([filing] if is_live and filing.before == _NO_FILING else [])
        programs = Path(self._value("sieve_pipe_bin_dir") or self._scripts)
        socket = json.dumps(str(config.socket), ensure_ascii=False)  # which Python reads alike
        helper = example(f"dovecot/{_HELPER}").replace(f'"{_USUAL_SOCKET}"', socket)
        main = read(self._file)
        # In 2.3, a protocol's list of plugins takes in only those that were named before it.
        # From conf.d, ours would cut off those of local.conf, such as for encrypted mail.
        last = f"\n# Keep this last, since it adds to the settings above.\n{_INCLUDE}\n"
        changes = [
            change_to(programs / _HELPER, helper, 0o755),
            filing if is_live else filing._replace(after=_NO_FILING),
            *(change_to(self._scripts / name, self._script(name)) for name in _SCRIPTS[1:]),
            change_to(self._folder / _SETTINGS, self._own_settings()),
            Change(self._file, main, appended(main, last)),
        ]
        notes = []
        if re.search(r"imapsieve_mailbox\d|imapsieve_from", self._settings):
            notes.append("Dovecot's present scripts for moved mail go on running beside ours.")
        return Connection(changes, notes=notes)

    def _obstacle(self) -> str:
        if not (EXAMPLES / self._example).exists():
            return f"there are no settings for version {self.version}"
        if not find_program("sievec"):
            return "it lacks Sieve. Run `apt install dovecot-sieve`, and then `setup` again"
        if not re.search(r"(?m)^namespace inbox \{", self._settings):
            return "it has no `namespace inbox`"
        return ""

    @property
    def _example(self) -> str:
        series = ".".join(self.version.split(".")[:2])
        return f"dovecot/{_EXAMPLE}" if series == "2.3" else f"dovecot-{series}/{_EXAMPLE}"

    def _own_settings(self) -> str:
        body = example(self._example).partition("\n\n")[2]
        text = (
            f"# Written by `spamfilter setup`, and included at the end of dovecot.conf.\n\n{body}"
        )
        if self._value("sieve_pipe_bin_dir"):
            text = re.sub(r"(?m)^ *sieve_pipe_bin_dir = .*\n", "", text)
        text = text.replace(_USUAL_SCRIPTS, str(self._scripts))
        prefix, junk = self._junk()
        text = text.replace("  mailbox Junk {", f"  mailbox {_quoted(junk)} {{")
        text = re.sub(r"(?m)(?<== )Junk$", lambda _: prefix + junk, text)
        text = re.sub(
            r"(?m)^(imapsieve_from|mailbox) Junk",
            lambda own: f"{own[1]} {_quoted(prefix + junk)}",
            text,
        )
        # Version 2.3 has one value for each of these, and numbers its scripts.
        for name in ("sieve_plugins", "sieve_global_extensions"):
            if (present := self._value(name)) and (own := re.search(rf"{name} = (.*)", text)):
                words = dict.fromkeys([*present.split(), *own[1].split()])
                text = text.replace(own[0], f"{name} = {' '.join(words)}")
        if before := len(re.findall(r"(?m)^ *sieve_before\d* = .", self._settings)):
            text = text.replace("sieve_before =", f"sieve_before{before + 1} =")
        taken = max(map(int, re.findall(r"imapsieve_mailbox(\d+)_name", self._settings)), default=0)
        return re.sub(r"(?<=imapsieve_mailbox)\d+", lambda own: str(int(own[0]) + taken), text)

    def _script(self, name: str) -> str:
        return example(f"dovecot/{name}").replace('"Junk"', f'"{"".join(self._junk())}"')

    def _junk(self) -> tuple[str, str]:
        """The namespace's prefix, and the name of the site's folder for spam."""
        block = re.search(r"(?ms)^namespace inbox \{.*?^\}", self._settings)
        inbox = block[0] if block else ""
        names = re.findall(r'mailbox "?([^"{\n]+)"? \{[^}]*special_use = "?\\+Junk', inbox)
        prefix = re.search(r"(?m)^ *prefix = (\S+)", inbox)
        return prefix[1] if prefix else "", names[0] if names and "Junk" not in names else "Junk"

    def _value(self, name: str) -> str:
        found = re.search(rf"(?m)^ *{name} = (.*)", self._settings)
        return found[1].strip() if found else ""

    def _field(self, name: str) -> str:
        """Of the user database."""
        blocks = "".join(re.findall(r"(?ms)^userdb\b.*?^\}", self._settings))
        found = re.search(rf"\b{name}(?:=(\S+)|(?::default)? = (.+))", blocks)
        return (found[1] or found[2]) if found else ""


def _is_connected(folder: Path) -> bool:
    lines = (read(folder / "dovecot.conf") or "").splitlines()
    return _INCLUDE in map(str.strip, lines) or (folder / _BY_HAND).exists()


def _quoted(name: str) -> str:
    return f'"{name}"' if " " in name else name


def check_and_compile(folder: Path) -> None:
    """Users' accounts may not write there, and would compile the scripts for every message."""
    file, scripts = folder / "dovecot.conf", folder / "spamfilter"
    run("doveconf", "-c", file, "-n")
    for script in (scripts / name for name in _SCRIPTS):
        script.with_suffix(".svbin").unlink(missing_ok=True)
        if script.exists() and _is_connected(folder):
            run("sievec", "-c", file, script)
    if scripts.is_dir() and not any(scripts.iterdir()):
        scripts.rmdir()
