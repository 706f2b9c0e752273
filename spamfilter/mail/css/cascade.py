"""Finds the declarations that win for each element, on each device."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from spamfilter.mail import limits
from spamfilter.mail.css.media import DEVICES, EVERY_DEVICE, Devices
from spamfilter.mail.css.properties import Block, Pending, Values, read_block, substituted
from spamfilter.mail.css.selectors import (
    Matcher,
    Node,
    Selector,
    TooMuchStyle,
    may_match,
    nodes_of,
    read_selector,
)
from spamfilter.mail.css.style import STYLED_TAGS, Style, computed, defaults
from spamfilter.mail.css.syntax import read_inline, read_rules, split_selectors
from spamfilter.mail.elements import Allowance, Document

_STYLING_ATTRIBUTES = (
    "style", "class", "id", "hidden", "color", "size", "text", "bgcolor", "background",
)  # fmt: skip
_IS_STYLING = frozenset(_STYLING_ATTRIBUTES)
_LEAST_STYLE_CHARS = 25  # what a style counts for, however short it is
_STEPS_A_SELECTOR = 50  # to parse it
_STEPS_A_VARIABLE = 30  # to put it in
_RULES_A_STEP = 10  # that are known to match
# Word writes these by the megabyte, and they hide nothing.
_IDLE_RULE = re.compile(r"@(?:list|font-face)\b[^{}@]*+\{[^{}]*+\}")

Variables = Mapping[str, str]
View = tuple[Style, Variables]  # on one device


class State:
    """Of an element. Mail repeats a few styles many times over, so elements share these."""

    __slots__ = ("children", "is_displayed", "is_hidden", "is_shown", "views")

    def __init__(self, views: list[View]) -> None:
        self.views = views  # one for each device, or one for all
        self.children: dict[tuple[object, ...], State] = {}
        desktop = views[0][0]
        self.is_shown = not desktop.hides_text()
        self.is_hidden = self.is_shown and desktop.is_hidden_in_outlook  # from some readers
        self.is_displayed = not desktop.is_undisplayed
        for style, _ in views[1:]:
            self.is_shown = self.is_shown or not style.hides_text()
            self.is_displayed = self.is_displayed or not style.is_undisplayed
        self.is_hidden = self.is_hidden or not self.is_shown


class _Rule(NamedTuple):
    rank: tuple[tuple[int, int, int], int]  # its specificity, and its place among the rules
    selector: Selector
    block: Block
    devices: Devices


class Cascade:
    """For one page. Past the allowance nothing is hidden, since an unread style may show it."""

    def __init__(self, document: Document, allowance: Allowance) -> None:
        self.page = State([(Style(), {})])
        self.is_exceeded = False
        self._allowance = allowance
        self._matcher = Matcher(allowance)
        self._rules: list[_Rule] = []
        self._by_subject: dict[str, list[int]] = {}
        self._candidates: dict[tuple[str | None, ...], tuple[tuple[int, ...], list[int]]] = {}
        self._inline: dict[str, Block] = {}
        self._nodes: list[Node] = []
        try:
            if document.sheets:
                self._read_sheets(document)
        except TooMuchStyle:
            self.is_exceeded = True
        self.has_rules = bool(self._rules)

    def state(self, parent: State, tag: str, attributes: Mapping[str, str], number: int) -> State:
        """Of the page's element with this number, from 0."""
        if self.is_exceeded:
            return self.page
        try:
            rules = self._matching(tag, attributes, number) if self._rules else ()
            if not _IS_STYLING.isdisjoint(attributes):
                key: tuple[object, ...] = (tag, rules, *map(attributes.get, _STYLING_ATTRIBUTES))
            elif rules or tag in STYLED_TAGS:
                key = (tag, rules)
            else:
                return parent
            if (state := parent.children.get(key)) is None:
                state = parent.children[key] = self._state(parent, tag, attributes, rules)
        except TooMuchStyle:
            self.is_exceeded = True
            return self.page
        return state

    def discard(self) -> None:
        """Breaks the tree's cycles, which the collector would take longer to find."""
        for node in self._nodes:
            node.children.clear()

    def _afford(self, chars: int) -> None:
        self._allowance.style_chars -= max(chars, _LEAST_STYLE_CHARS)
        if self._allowance.style_chars < 0:
            raise TooMuchStyle

    def _read_sheets(self, document: Document) -> None:
        written = {(tag, got.get("class"), got.get("id")): got for tag, got in document.starts}
        names = set().union(*[self._matcher.names(key[0], got) for key, got in written.items()])
        names |= {f"[{name}" for name in set().union(*[got for _, got in document.starts])}
        for media, sheet in document.sheets:
            if len(sheet) > self._allowance.style_chars:
                sheet = _IDLE_RULE.sub("", sheet)
            self._afford(len(sheet) + len(media))
            for selectors, declarations, devices in read_rules(sheet, media):
                used = [text for text in split_selectors(selectors) if may_match(text, names)]
                if used and any(block := read_block(declarations)):
                    for selector in self._parsed(used):
                        number = len(self._rules)
                        self._by_subject.setdefault(selector.subject, []).append(number)
                        rank = (selector.specificity, number)
                        self._rules.append(_Rule(rank, selector, block, devices))
        if any(rule.selector.needs_tree for rule in self._rules):
            self._nodes = nodes_of(document.events)

    def _parsed(self, selectors: list[str]) -> Iterator[Selector]:
        for text in {" ".join(text.split()): None for text in selectors}:
            if len(text) > limits.MAX_SELECTOR_CHARS:
                raise TooMuchStyle
            self._matcher.spend(_STEPS_A_SELECTOR + len(text))
            if selector := read_selector(text):
                yield selector

    def _matching(self, tag: str, attributes: Mapping[str, str], number: int) -> tuple[int, ...]:
        key = (tag, attributes.get("class"), attributes.get("id"))
        if (candidates := self._candidates.get(key)) is None:
            candidates = self._candidates[key] = self._candidates_for(tag, attributes)
        certain, possible = candidates
        if len(certain) >= _RULES_A_STEP:
            self._matcher.spend(len(certain) // _RULES_A_STEP)
        if not possible:
            return certain
        node, matches = self._nodes[number], self._matcher.matches
        return (*certain, *[at for at in possible if matches(self._rules[at].selector.tree, node)])

    def _candidates_for(
        self, tag: str, attributes: Mapping[str, str]
    ) -> tuple[tuple[int, ...], list[int]]:
        """The rules that match any element with its names, and those that may."""
        certain, possible, node = [], [], Node(tag, attributes, None)
        for name in ("*", *self._matcher.names(tag, attributes)):
            for number in self._by_subject.get(name, ()):
                selector = self._rules[number].selector
                if selector.needs_tree:
                    possible.append(number)
                elif self._matcher.matches(selector.tree, node):
                    certain.append(number)
        self._matcher.spend(len(possible))
        return tuple(certain), possible

    def _state(
        self, parent: State, tag: str, attributes: Mapping[str, str], numbers: tuple[int, ...]
    ) -> State:
        if not parent.is_displayed:
            return parent
        self._afford(0)
        own = defaults(tag, attributes)
        if not numbers and "style" not in attributes:  # as in most of older mail
            views = [(computed(style, tag, own), variables) for style, variables in parent.views]
            return parent if views == parent.views else State(views)
        inline = self._block(attributes.get("style", ""))
        rules = sorted([self._rules[number] for number in numbers])
        if all(rule.devices == EVERY_DEVICE for rule in rules):
            values = [self._winning(own, rules, inline)] * len(parent.views)
        else:
            values = [
                self._winning(own, [rule for rule in rules if device in rule.devices], inline)
                for device in range(len(DEVICES))
            ]
        inherited = parent.views * (len(values) // len(parent.views))
        views = [self._view(view, tag, won) for view, won in zip(inherited, values, strict=True)]
        if views.count(views[0]) == len(views):
            del views[1:]
        return parent if views == parent.views else State(views)

    def _winning(self, own: Values, rules: list[_Rule], inline: Block) -> Values:
        if not rules:
            return own | inline.normal | inline.important
        values, blocks = own.copy(), [*[rule.block for rule in rules], inline]
        for block in blocks:
            values |= block.normal
        for block in blocks:
            values |= block.important
        self._matcher.spend(len(values) + len(blocks))
        return values

    def _view(self, parent: View, tag: str, values: Values) -> View:
        style, variables = parent
        self._matcher.spend(len(values))
        if declared := [name for name in values if name[:2] == "--"]:
            self._matcher.spend(len(variables))
            raw = {**variables, **{name: values[name] for name in declared}}
            variables = raw | {name: self._substituted(raw[name], raw) for name in declared}
        if Pending in map(type, values.values()):
            values = values.copy()
            for name, value in values.items():
                if type(value) is Pending:
                    declaration = f"{value.name}:{self._substituted(value.value, variables)}"
                    values[name] = self._block(declaration).normal.get(name)
        return computed(style, tag, values), variables

    def _substituted(self, value: str, variables: Variables) -> str:
        self._matcher.spend(_STEPS_A_VARIABLE * value.count("var("))
        return substituted(value, variables)

    def _block(self, style: str) -> Block:
        if (block := self._inline.get(style)) is None:
            self._afford(len(style))
            block = self._inline[style] = read_block(read_inline(style))
        return block
