"""Connects Debian's Exim, with its split or its single-file configuration, to spamd."""

import re
from pathlib import Path

from spamfilter.config import Config
from spamfilter.config.endpoints import Address
from spamfilter.errors import UserError
from spamfilter.tools.setup.files import Change, appended, example, read
from spamfilter.tools.setup.programs import EXIM, run
from spamfilter.tools.setup.server import (
    Connection,
    Survey,
    domains_among,
    free_address,
    relays_among,
)

_ACL_MACRO = "CHECK_DATA_LOCAL_ACL_FILE"
_OLD_ADDRESS = re.compile(r"(?m)^[ \t]*spamd_address[ \t]*=[ \t]*(?!.*acl_m_spamfilter)(.*\S)")
_SCAN = re.compile(r"(?m)^[^#\n]*?\bspam[ \t]*=[ \t]*([^\s:/]+)")
_TO_DOVECOT = re.compile(r"(?m)^[ \t]*(?:command.*dovecot|(?:driver|protocol)\W+lmtp)")
_VERBS = "accept|defer|deny|discard|drop|require|warn"
# Up to the next verb, or name of an ACL.
_STATEMENT = re.compile(
    rf"(?m)^[ \t]*(?:{_VERBS})\b.*\n"
    rf"(?:(?:(?<=\\\n)|(?![ \t]*(?:(?:{_VERBS}|begin)\b|\w+:[ \t]*$)))(?:.*\n|.+\Z))*"
)
_ASKS_OLD_FILTER = re.compile(r"(?m)^[^#\n]*?(?:\bspam[ \t]*=|\$\{?spam_(?:score|bar|rep|act))")


class Exim:
    name = "Exim"
    service = EXIM

    def __init__(self, folder: Path, config: Config) -> None:
        self._folder, self._config = folder.absolute(), config
        answers = read(folder / "update-exim4.conf.conf")
        if answers is None or (folder / "exim4.conf").exists():
            raise UserError(f"{folder} is not Debian's configuration; follow docs/exim.md")
        self._answers = dict(re.findall(r"""(?m)^(dc_\w+)=['"]?([^'"\n]*)""", answers))
        self._is_split = self._answers.get("dc_use_split_config", "").lower() == "true"
        self._acl = self._folder / "spamfilter-acl.conf"
        if self._is_split:
            self._macros = self._folder / "conf.d/main/00_spamfilter"
            parts = sorted(self._folder.glob("conf.d/*/*"))
            files = [file for file in parts if re.fullmatch(r"[\w-]+", file.name)]
        else:
            self._macros = self._folder / "exim4.conf.localmacros"
            files = [self._macros, self._folder / "exim4.conf.template"]
        self._texts = {file: text for file in files if (text := read(file)) is not None}
        named = re.search(rf"(?m)^[ \t]*{_ACL_MACRO}[ \t]*=+[ \t]*(\S+)", self._whole)
        self._local_acl = Path(named[1].replace("CONFDIR", str(self._folder))) if named else None
        if self._local_acl and self._local_acl != self._acl:
            self._texts[self._local_acl] = read(self._local_acl) or ""

    @property
    def _whole(self) -> str:
        return "\n".join(self._texts.values())

    @property
    def _uses_proxy(self) -> bool:
        return bool(re.search(r"(?m)^spamfilter_proxy:", self._whole))

    def survey(self) -> Survey:
        scanning = [str(file) for file, text in self._texts.items() if _SCAN.search(text)]
        is_maildir = self._answers.get("dc_localdelivery") == "maildir_home"
        return Survey(
            entrance=self._entrance(),
            is_connected=self._uses_proxy or self._acl.name in self._whole,
            uses_proxy=self._uses_proxy,
            login_domains=domains_among(self._list("dc_other_hostnames")),
            other_domains=domains_among(self._list("dc_relay_domains")),
            relays=relays_among(self._list("dc_relay_nets")),
            old_filters=[f"the `spam` condition in {file}" for file in scanning],
            delivers_to_dovecot=bool(_TO_DOVECOT.search(self._whole)),
            maildirs=["/home/{user}/Maildir"] if is_maildir else [],
        )

    def connection(self, *, is_live: bool, go_live: bool, keep_old: bool) -> Connection:
        if self._uses_proxy:
            return Connection(notes=["Exim uses the proxy already, and stays as it is."])
        if "Content_Scanning" not in run("exim4", "-C", "/dev/null", "-bV"):
            raise UserError("this Exim cannot scan mail; run `apt install exim4-daemon-heavy`")
        plan, texts = Connection(), dict(self._texts)
        listen = self._config.spamd.listen or free_address(7830)
        plan.settings |= {} if self._config.spamd.listen else {"spamd.listen": str(listen)}
        if go_live and not keep_old:
            for file, text in self._texts.items():
                texts[file] = _STATEMENT.sub(_without_old_filter, text)
                if texts[file] != text:
                    plan.notes.append(f"The old filter's statements in {file} become comments.")
        trial, live = (
            _for_our_address(example(f"exim/{name}-acl.conf")) for name in ("trial", "data")
        )
        if not self.survey().is_connected:
            for file, text in texts.items():
                if "nobody" in _SCAN.findall(text):
                    raise UserError(
                        f"{file} has `spam = nobody`, and Exim would take one filter's answer "
                        "for the other's; write `spam = Debian-exim` there"
                    )
            self._connect(texts, listen)
            texts[self._acl] = live if is_live else trial
        elif go_live and read(self._acl) == trial:
            texts[self._acl] = live
        elif go_live and "defer_ok\n" in (read(self._acl) or ""):
            raise UserError(f"{self._acl} has been edited; put examples/exim/data-acl.conf there")
        plan.changes = [Change(file, read(file), text) for file, text in texts.items()]
        return plan

    def _connect(self, texts: dict[Path, str], listen: Address) -> None:
        own = str(listen.path or f"{listen.host} {listen.port}")

        def either(old: str) -> str:
            """Exim has one such option, so an old filter must share it."""
            return f"spamd_address = ${{if eq{{$acl_m_spamfilter}}{{yes}}{{{own}}}{{{old}}}}}"

        macros = ""
        for file, text in texts.items():
            texts[file] = _OLD_ADDRESS.sub(lambda old: either(old[1]), text)
        if not _OLD_ADDRESS.search(self._whole):
            macros += either("127.0.0.1 783") + "\n"  # which is Exim's default
        if self._local_acl:
            # First, since the site's own may accept a message before its end.
            texts[self._local_acl] = f".include {self._acl}\n{texts[self._local_acl]}"
        else:
            macros += f"{_ACL_MACRO} = {self._acl}\n"
        if macros:
            texts[self._macros] = appended(texts.get(self._macros), macros)
        router = example("exim/tag-router.conf")
        if self._is_split:
            texts[self._folder / "conf.d/router/040_spamfilter"] = router
        else:
            template = self._folder / "exim4.conf.template"
            texts[template] = re.sub(
                r"(?m)^begin routers.*\n", lambda line: line[0] + router, texts[template]
            )

    def _list(self, name: str) -> list[str]:
        value = self._answers.get(name, "")
        return [word.strip() for word in value.split(";" if ";" in value else ":") if word.strip()]

    def _entrance(self) -> Address | None:
        for interface in self._list("dc_local_interfaces") or ["127.0.0.1"]:
            if found := re.fullmatch(r"(\d+\.\d+\.\d+\.\d+)(?:\.(\d+))?", interface):
                return Address(found[1].replace("0.0.0.0", "127.0.0.1"), int(found[2] or 25))
        return None


def _for_our_address(acl: str) -> str:
    return f"warn set acl_m_spamfilter = yes\n\n{acl}\nwarn set acl_m_spamfilter = no\n"


def _without_old_filter(statement: re.Match[str]) -> str:
    if not _ASKS_OLD_FILTER.search(statement[0]):
        return statement[0]
    # Directives stay, since an `.ifdef` may reach beyond the statement.
    return re.sub(r"(?m)^(?![ \t]*\.(?:if|el|endif|include))(?=[ \t]*[^#\s])", "# ", statement[0])
