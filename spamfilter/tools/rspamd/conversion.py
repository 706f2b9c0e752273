"""Sorts a site's own rspamd settings into lists and thresholds, or notes why they stay behind."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from spamfilter.config import Config
from spamfilter.errors import UserError
from spamfilter.rules.lists import Entry
from spamfilter.tools.dkim.importing import Takeover
from spamfilter.tools.dkim.rspamd import from_settings, read_ucl
from spamfilter.tools.rspamd.maps import MapRule, lines_of, read_rule
from spamfilter.util.yamlfile import Place, number

_FOLDERS = ("local.d", "override.d")  # the later one wins
_STOCK_TAG, _STOCK_REJECT = 6.0, 15.0
_READ = ("actions", "multimap", "dkim_signing")
_SCORED = ("add_header", "rewrite_subject", "quarantine", "reject")
_ADVICE = {
    "antivirus": "set antivirus.clamd",
    "arc": "mail is sealed with the DKIM key; see sender.seal and sender.trusted_sealers",
    "classifier-bayes": "it is for rspamd's learner; teach ours with sync",
    "dmarc": "DMARC is always checked; for reports, set dmarc.send_from",
    "greylist": "set greylisting.enabled",
    "metrics": "move any actions in it to actions.conf, and import again; for scores, write rules",
    "milter_headers": "our headers are fixed",
    "mime_types": "set attachments",
    "options": "add any relays among its local_addrs to trusted_networks",
    "ratelimit": "set floods",
    "rbl": "set dns.lists",
    "settings": "see users.thresholds, and list entries for one recipient",
    "whitelist": "try `allow --require-auth`",
}


def settings_files(path: Path) -> list[Path]:
    """None if the path leads to keys alone."""
    if path.name in ("actions.conf", "multimap.conf"):
        return [path]
    folders = [path] if path.name in _FOLDERS else [path / name for name in _FOLDERS]
    try:
        files = [file for folder in folders if folder.is_dir() for file in sorted(folder.iterdir())]
    except OSError as error:
        raise UserError(f"{error.filename}: {error.strerror}") from error
    return [file for file in files if file.suffix in (".conf", ".inc", ".lua")]


class Conversion:
    def __init__(self, config: Config, files: Sequence[Path]) -> None:
        self.entries: dict[Entry, None] = {}
        self.settings: dict[str, Any] = {}
        self.left: list[tuple[str, str]] = []  # what, with its place, and why
        self._config = config
        self._modules: dict[str, dict[str, tuple[Path, Any]]] = {name: {} for name in _READ}
        for file in files:
            self._read(file)
        scores = self._take_actions()
        self._take_thresholds(scores)
        self._take_maps(scores.get("add_header") or _STOCK_TAG, scores.get("reject", _STOCK_REJECT))
        signing = self._modules["dkim_signing"]
        if "enabled" in signing and signing["enabled"][1] is False:
            reason = "signing is switched off; for its keys, name this file"
            self.left.append((str(signing["enabled"][0]), reason))
            signing.clear()

    def keys(self) -> Takeover | None:
        if not (given := self._modules["dkim_signing"]):
            return None
        settings = {key: value for key, (_, value) in given.items()}
        return from_settings(self._config, Place(next(iter(given.values()))[0]), settings)

    def _read(self, file: Path) -> None:
        if file.suffix != ".conf" or file.stem not in _READ:
            self.left.append((str(file), _ADVICE.get(file.stem, "the import does not read it")))
            return
        for key, value in read_ucl(file, file.stem).items():
            spelt = key.replace(" ", "_") if file.stem == "actions" else key
            self._modules[file.stem][spelt] = file, value

    def _leave_action(self, key: str, reason: str) -> None:
        self.left.append((f"{self._modules['actions'][key][0]}: {key}", reason))

    def _take_actions(self) -> dict[str, float | None]:
        scores: dict[str, float | None] = {}
        for key, (_, value) in self._modules["actions"].items():
            try:
                if key == "subject":
                    self._take_subject_tag(str(value))
                elif key in _SCORED:
                    score = value.get("score") if isinstance(value, dict) else value
                    scores[key] = None if score is None else number(str(score))
                elif value is not None:  # which switches an action off
                    raise ValueError(_ADVICE.get(key, "there is no such setting here"))
            except ValueError as error:
                self._leave_action(key, str(error))
        return scores

    def _take_subject_tag(self, template: str) -> None:
        tag = template.removesuffix("%s").strip()
        if "%" in tag:
            raise ValueError("a tag is fixed text before the subject; set subject_tag")
        self.settings["subject_tag"] = Config(subject_tag=tag or None).subject_tag

    def _take_thresholds(self, scores: dict[str, float | None]) -> None:
        keys = {"tag": "add_header", "quarantine": "quarantine", "reject": "reject"}
        if (rewriting := scores.get("rewrite_subject")) is not None:
            adding = scores.get("add_header", _STOCK_TAG)
            if adding is None or rewriting < adding:
                keys["tag"] = "rewrite_subject"
            else:
                self._leave_action("rewrite_subject", "subject_tag goes on all tagged mail")
        for name, key in keys.items():
            if key in scores:
                own = self.settings.get("thresholds", {}) | {name: scores[key]}
                try:
                    self._config.thresholds.overridden(own)
                except ValueError as error:
                    self._leave_action(key, str(error))
                else:
                    self.settings["thresholds"] = own

    def _take_maps(self, tag: float, reject: float | None) -> None:
        rules = self._modules["multimap"]
        is_off = rules.pop("enabled", (None, True))[1] is False
        for name, (file, given) in rules.items():
            for one in given if isinstance(given, list) else [given]:
                try:
                    if is_off:
                        raise ValueError("multimap is switched off")
                    self._take_map(f"{file}: {name}", read_rule(one, tag, reject))
                except ValueError as error:
                    self.left.append((f"{file}: {name}", str(error)))

    def _take_map(self, rule_place: str, rule: MapRule) -> None:
        for source in rule.sources:
            try:
                for place, line in lines_of(source, rule_place):
                    self._take_line(place, line, rule)
            except (ValueError, UserError) as error:
                self.left.append((f"{rule_place}: {source}", str(error)))

    def _take_line(self, place: str, line: str, rule: MapRule) -> None:
        key, value = [*line.split(None, 1), ""][:2]
        try:
            self.entries[rule.entry(key.strip('"'), value)] = None
            if value:
                raise ValueError(f"what follows {key}")
        except ValueError as error:
            self.left.append((f"{place}: {line}", str(error)))
