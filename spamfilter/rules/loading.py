"""Finds and reads rule files."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from spamfilter.config import RuleSettings
from spamfilter.errors import UserError
from spamfilter.rules.rule import Rule, RuleFile
from spamfilter.rules.ruleset import RuleSet
from spamfilter.yamlfile import read_yaml

_PACKAGE = Path(__file__).parent.parent
_IN_WHEEL = _PACKAGE / "shipped_rules"
SHIPPED_FOLDER = _IN_WHEEL if _IN_WHEEL.is_dir() else _PACKAGE.parent / "rules"


def load_rules(settings: RuleSettings) -> RuleSet:
    """A rule of the site's own, or points that it has set, replace the shipped ones."""
    shipped = _read_rules([SHIPPED_FOLDER] if settings.shipped else [])
    own = _read_rules(settings.paths)
    for name, points in settings.points.items():
        rule = own.get(name.upper()) or shipped.get(name.upper())
        if rule is None:
            raise UserError(f"{settings.place}: rules.points: there is no rule named {name}")
        own[name.upper()] = replace(rule, points=points)
    switched_off = {name.upper() for name, points in settings.points.items() if not points}
    return RuleSet(
        shipped=[rule for name, rule in shipped.items() if name not in own],
        own=[rule for name, rule in own.items() if name not in switched_off],
    )


def _read_rules(paths: Iterable[Path]) -> dict[str, Rule]:
    rules: dict[str, Rule] = {}
    for file in dict.fromkeys(file for path in paths for file in _files(path)):
        for rule in read_yaml(file, RuleFile).rules:
            if (other := rules.setdefault(rule.name.upper(), rule)) is not rule:
                raise UserError(f"{rule.place}: {rule.name} is already defined at {other.place}")
    return rules


def _files(path: Path) -> list[Path]:
    try:
        if not path.is_dir():
            return [path]
        return sorted(
            file
            for file in path.iterdir()
            if file.suffix.lower() in (".yaml", ".yml") and not file.name.startswith(".")
        )
    except OSError as error:
        raise UserError(f"{path}: {error.strerror}") from error
