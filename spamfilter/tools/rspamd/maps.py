"""Turns a rule of rspamd's module multimap into list entries."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from spamfilter.rules.breadth import is_ending
from spamfilter.rules.lists import Entry, Kind, check_entry, make_entry
from spamfilter.util.textfile import read_lines
from spamfilter.util.yamlfile import number

_ADDRESS, _DOMAIN, _NETWORK = "an address", "a domain", "a network"
_SENDER_FILTERS = {
    None: (_ADDRESS, _DOMAIN),
    "email": (_ADDRESS,),
    "email:addr": (_ADDRESS,),
    "email:domain": (_DOMAIN,),
    "email:domain:tld": (_DOMAIN,),
}
_FILTERS: dict[str, dict[str | None, tuple[str, ...]]] = {
    "from": _SENDER_FILTERS,
    "header": _SENDER_FILTERS,
    "ip": {None: (_NETWORK,)},
    "url": {None: (_DOMAIN,), "tld": (_DOMAIN,)},
}
_ACTIONS = {"accept": Kind.ALLOW, "no action": Kind.ALLOW, "reject": Kind.BLOCK}
# Any other may be a condition, without which the list would match more than it did.
_KNOWN_KEYS = frozenset(
    "action description enabled extract_from filter group groups header map message one_shot "
    "prefilter score symbol type url".split()
)
_WEIGHT = re.compile(r"(?:\w+:)?-?\d+(?:\.\d+)?(?::.*)?")


@dataclass(frozen=True)
class MapRule:
    kind: Kind
    forms: tuple[str, ...]  # of the lines that can match
    is_scored: bool
    sources: list[str]

    def entry(self, key: str, value: str) -> Entry:
        """Raises `ValueError` with the cause."""
        if self.is_scored and _WEIGHT.fullmatch(value):
            raise ValueError("it has a weight of its own")
        if re.search(r"[*?]|^[@./]", key):
            raise ValueError("it matches nothing there, since the map holds no patterns")
        entry = make_entry(self.kind, key)
        form = _NETWORK if entry.network else _ADDRESS if "@" in entry.value else _DOMAIN
        if form not in self.forms:
            raise ValueError(f"this map matches only {' or '.join(self.forms)}")
        # There, `info` is a name before the @. Here it would be every domain that ends in it.
        if form == _DOMAIN and is_ending(entry.value):
            raise ValueError("it is not a whole domain")
        return check_entry(entry)


def read_rule(rule: Any, tag: float, reject: float | None) -> MapRule:
    """With rspamd's thresholds. Raises `ValueError` with the cause."""
    if not isinstance(rule, dict) or not (sources := rule.get("map") or rule.get("url")):
        raise ValueError("it names no map")
    if rule.get("enabled") is False:
        raise ValueError("it is switched off")
    if rule.get("regexp") or rule.get("glob"):
        raise ValueError("lists hold no patterns; write a rule")
    if unknown := sorted(key for key in rule.keys() - _KNOWN_KEYS if rule[key]):
        raise ValueError(f"a list has nothing like {unknown[0]}")
    target = str(rule.get("type"))
    if target == "header" and str(rule.get("header")).lower() != "from":
        raise ValueError("of the headers, lists see only From; write a rule")
    if target not in _FILTERS:
        raise ValueError(f"there is no list of the type {target}")
    part = str(rule["filter"]) if "filter" in rule else None
    if part not in _FILTERS[target]:
        raise ValueError(f"a list has nothing like the filter {part}; write a rule")
    kind = _kind(rule, tag, reject)
    if target == "url":
        if kind.allows:
            raise ValueError("a link cannot allow mail, since anyone can add one")
        kind = Kind.BLOCK_URL
    # Only in an array may an entry stand in the place of a file.
    if isinstance(sources, str) and not re.search("^/|://|;", sources):
        raise ValueError(f"{sources} is not a full path; write one, or put entries in [ ]")
    sources = sources if isinstance(sources, list) else [sources]
    if not all(isinstance(source, str) for source in sources):
        raise ValueError("expected files or entries as its map")
    return MapRule(kind, _FILTERS[target][part], "action" not in rule, sources)


def lines_of(source: str, rule_place: str) -> Iterator[tuple[str, str]]:
    """Each with its place. A source that is no file is a line itself."""
    path = source.removeprefix("fallback+").removeprefix("file://")
    if "://" in path or ";" in path or path.endswith((".zst", ".zstd", ".cdb")):
        raise ValueError("only plain files are read; save it as one, and name that")
    if path.startswith("/"):
        yield from ((str(place), line) for place, line in read_lines(Path(path)))
    elif source.strip():
        yield rule_place, source


def _kind(rule: dict[str, Any], tag: float, reject: float | None) -> Kind:
    if "action" in rule:
        if kind := _ACTIONS.get(str(rule["action"]).replace("_", " ")):
            return kind
        raise ValueError(f"a list allows or blocks, and has no action {rule['action']}")
    if "score" not in rule:
        raise ValueError("it has no action or score of its own")
    score = number(str(rule["score"]))
    if score < 0 and score <= -tag:
        return Kind.ALLOW
    if score > 0 and reject is not None and score >= reject:
        return Kind.BLOCK
    raise ValueError(f"a score of {score:g} neither allows nor refuses by itself; write a rule")
