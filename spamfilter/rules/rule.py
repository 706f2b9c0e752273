"""A rule, as it is written in a file."""

import re
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from spamfilter.rules.patterns import Pattern
from spamfilter.rules.targets import HEADER, TARGETS
from spamfilter.yamlfile import Place, WrongField

# Given to whatever is refused outright, so that it sorts as spam where it can only be tagged.
REFUSAL_POINTS = 100.0

_NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.-]{0,79}")
_FIELD_NAME = re.compile(r"[!-9;-~]+")


class RuleAction(StrEnum):
    REJECT = "reject"


class Hit(NamedTuple):
    name: str
    points: float
    description: str
    refuses: bool = False


class Condition(NamedTuple):
    target: str
    pattern: str


@dataclass(frozen=True)
class Rule:
    name: str = ""
    description: str = ""
    points: float | None = None
    action: RuleAction | None = None
    subject: Pattern | None = None
    body: Pattern | None = None
    html: Pattern | None = None
    url: Pattern | None = None
    attachment: Pattern | None = None
    header: dict[str, Pattern] = field(default_factory=dict)
    place: Place = Place()

    def __post_init__(self) -> None:
        if not _NAME.fullmatch(self.name):
            raise WrongField("name", "needs up to 80 letters, digits and underscores")
        if self.points is None and self.action is None:
            raise ValueError(f"{self.name} needs points or an action")
        if not self.conditions:
            raise ValueError(f"{self.name} needs a pattern: {', '.join(TARGETS)} or header")
        for name in self.header:
            if not _FIELD_NAME.fullmatch(name):
                raise WrongField("header", f"{name!r} is not the name of a header field")

    @property
    def conditions(self) -> frozenset[Condition]:
        patterns = {target: getattr(self, target) for target in TARGETS}
        patterns |= {HEADER + name.lower(): pattern for name, pattern in self.header.items()}
        return frozenset(Condition(*pair) for pair in patterns.items() if pair[1])

    @property
    def hit(self) -> Hit:
        points = REFUSAL_POINTS if self.points is None else self.points
        return Hit(self.name, points, self.description.strip(), self.action is RuleAction.REJECT)


@dataclass(frozen=True)
class RuleFile:
    rules: tuple[Rule, ...] = ()
