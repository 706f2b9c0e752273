"""Matches a message against all rules at once."""

from collections import defaultdict
from collections.abc import Sequence

from spamfilter.mail.message import Mail
from spamfilter.rules import targets
from spamfilter.rules.patterns import PatternSet
from spamfilter.rules.rule import Condition, Hit, Rule

# Below the 15 at which sites refuse mail, so that no shipped rules can do that by themselves.
MAX_SHIPPED_POINTS = 12.0
TEST_RULE = "GTUBE"
# Honest mail can be very large too, so going past a limit is only a hint.
LIMIT_POINTS = 1.0


class RuleSet:
    def __init__(self, shipped: Sequence[Rule] = (), own: Sequence[Rule] = ()) -> None:
        self.rules = [*shipped, *own]
        self._capped = {rule.name for rule in shipped} - {TEST_RULE}
        self._needs = [rule.conditions for rule in self.rules]
        self._numbers: dict[Condition, list[int]] = defaultdict(list)
        patterns = defaultdict(list)
        for number, conditions in enumerate(self._needs):
            for condition in sorted(conditions):
                self._numbers[condition].append(number)
                patterns[condition.target].append(condition.pattern)
        self._patterns = {target: PatternSet(found) for target, found in patterns.items()}

    def match(self, mail: Mail) -> list[Hit]:
        met = {
            Condition(target, pattern)
            for target, patterns in self._patterns.items()
            for pattern in patterns.matching(targets.texts(mail, target))
        }
        numbers = sorted({number for condition in met for number in self._numbers[condition]})
        hits = [self.rules[number].hit for number in numbers if self._needs[number] <= met]
        limits = (Hit(f"LIMIT_{limit.name}", LIMIT_POINTS, limit.value) for limit in mail.exceeded)
        return self._within_cap(hits + sorted(limits))

    def _within_cap(self, hits: list[Hit]) -> list[Hit]:
        def is_capped(hit: Hit) -> bool:
            return hit.points > 0 and (hit.name in self._capped or hit.name.startswith("LIMIT_"))

        total = sum(hit.points for hit in hits if is_capped(hit))
        if total <= MAX_SHIPPED_POINTS:
            return hits
        share = MAX_SHIPPED_POINTS / total
        return [hit._replace(points=hit.points * share) if is_capped(hit) else hit for hit in hits]
