"""Which elements a selector matches.

cssselect2 parses it. Its own matching puts no bound on the work, which a sender could make
exponential, so that is done here.
"""

import operator
import re
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from cssselect2 import parser
from tinycss2.nth import parse_nth

from spamfilter.mail.elements import Allowance, Event

_CACHED_SELECTORS = 2_000
_NAME = re.compile(r"[.#:\[]?[\w-]+")
_FROM_ARGUMENTS_ON = re.compile(r"[(=].*", re.DOTALL)
_HARD_TO_SKIM = re.compile(r"\\|\[\s|\|(?!=)")
_NEVER = (":active", ":after", ":before", ":focus", ":hover", ":visited")
_NEEDS_NO_TREE = re.compile(r"\*|[\w.#-]+")
_PLACE = re.compile(r"(first|last|only|nth|nth-last)-(child|of-type)")
_COMPARISONS: dict[str | None, Callable[[str, str], bool]] = {
    None: lambda value, wanted: True,
    "=": operator.eq,
    "~=": lambda value, wanted: wanted in value.split(),
    "|=": lambda value, wanted: f"{value}-".startswith(f"{wanted}-"),
    "^=": lambda value, wanted: bool(wanted) and value.startswith(wanted),
    "$=": lambda value, wanted: bool(wanted) and value.endswith(wanted),
    "*=": lambda value, wanted: bool(wanted) and wanted in value,
}
_CHARS_A_STEP = 100


class TooMuchStyle(Exception):
    pass


class Selector(NamedTuple):
    tree: Any
    specificity: tuple[int, int, int]
    subject: str  # one of the `names_of` each element that it matches, or "*"
    needs_tree: bool  # or an element's names alone decide


class Node:
    __slots__ = ("attributes", "children", "has_text", "parent", "previous", "tag")

    def __init__(self, tag: str, attributes: Mapping[str, str], parent: "Node | None") -> None:
        self.tag = tag
        self.attributes = attributes
        self.parent = parent
        self.previous = parent.children[-1] if parent and parent.children else None
        self.children: list[Node] = []
        self.has_text = False


def nodes_of(events: Iterable[Event]) -> list[Node]:
    """One for each start tag."""
    nodes = []
    current: Node | None = None
    for event in events:
        if isinstance(event, tuple):
            nodes.append(node := Node(*event, current))
            if current:
                current.children.append(node)
            current = node
        elif current and event is None:
            current = current.parent
        elif current:
            current.has_text = True
    return nodes


def names_of(tag: str, attributes: Mapping[str, str]) -> set[str]:
    names = {tag, *[f".{name}" for name in attributes.get("class", "").lower().split()]}
    if identifier := attributes.get("id"):
        names.add(f"#{identifier.lower()}")
    return names


def may_match(selector: str, names: set[str]) -> bool:
    """Whether a page has all the names that it asks for, with "[" before an attribute's.

    Most rules of a template are unused, and need not be parsed.
    """
    asked = (
        ()
        if _HARD_TO_SKIM.search(selector)
        else _NAME.findall(_FROM_ARGUMENTS_ON.sub(" ", selector))
    )
    for name in asked:  # noqa: SIM110 (twice as fast as `all`)
        if name not in names and (name[0] != ":" or name in _NEVER):
            return False
    return True


@lru_cache(maxsize=_CACHED_SELECTORS)
def read_selector(text: str) -> Selector | None:
    """None if it is not valid, or is for something other than whole elements."""
    try:
        [parsed] = parser.parse(text)
    except (ValueError, AttributeError):  # the latter for some that end too early
        return None
    if parsed.pseudo_element:
        return None
    tree = parsed.parsed_tree
    last = tree.right if isinstance(tree, parser.CombinedSelector) else tree
    names = filter(None, map(_name_asked, last.simple_selectors))
    subject = min(names, default="*")  # an ID or a class before a tag
    return Selector(tree, parsed.specificity, subject, not _NEEDS_NO_TREE.fullmatch(text))


def _name_asked(simple: Any) -> str:
    if isinstance(simple, parser.ClassSelector):
        return f".{simple.class_name}"
    if isinstance(simple, parser.IDSelector):
        return f"#{simple.ident}"
    return simple.local_name if isinstance(simple, parser.LocalNameSelector) else ""


class Matcher:
    """For one page. Raises `TooMuchStyle` once the allowance is spent."""

    def __init__(self, allowance: Allowance) -> None:
        self._allowance = allowance
        self._names: dict[tuple[str | None, ...], set[str]] = {}
        self._reached: dict[tuple[Any, str], dict[Node, bool]] = {}
        self._places: dict[tuple[Node, bool], tuple[int, int]] = {}

    def spend(self, steps: int) -> None:
        self._allowance.style_steps -= steps
        if self._allowance.style_steps < 0:
            raise TooMuchStyle

    def names(self, tag: str, attributes: Mapping[str, str]) -> set[str]:
        key = (tag, attributes.get("class"), attributes.get("id"))
        if (names := self._names.get(key)) is None:
            names = self._names[key] = names_of(tag, attributes)
        return names

    def matches(self, tree: Any, node: Node) -> bool:
        if isinstance(tree, parser.CompoundSelector):
            self.spend(len(tree.simple_selectors) or 1)
            for simple in tree.simple_selectors:  # noqa: SIM110 (twice as fast as `all`)
                if not self._has(simple, node):
                    return False
            return True
        if not self.matches(tree.right, node):
            return False
        if tree.combinator in ">+":
            other = node.parent if tree.combinator == ">" else node.previous
            return other is not None and self.matches(tree.left, other)
        return self._reaches(tree.left, node, "parent" if tree.combinator == " " else "previous")

    def _reaches(self, tree: Any, node: Node, way: str) -> bool:
        """Whether an ancestor or an earlier sibling matches. None is tried twice."""
        known = self._reached.setdefault((tree, way), {})
        passed, other = [], getattr(node, way)
        while other is not None and other not in known:
            if self.matches(tree, other):
                known[other] = True
            else:
                passed.append(other)
                other = getattr(other, way)
        is_reached = other is not None and known[other]
        for other in passed:
            known[other] = is_reached
        return is_reached

    def _has(self, simple: Any, node: Node) -> bool:
        if isinstance(simple, parser.AttributeSelector):
            if (value := node.attributes.get(simple.name)) is None:
                return False
            self.spend(len(value) // _CHARS_A_STEP)
            return _COMPARISONS[simple.operator](value.lower(), simple.value)
        if name := _name_asked(simple):
            return name == node.tag or name in self.names(node.tag, node.attributes)
        if isinstance(simple, parser.RelationalSelector):
            return any(self._has_relative(relative, node) for relative in simple.selector_list)
        if hasattr(simple, "selector_list"):  # :is(), :where() or :not()
            is_met = any(self.matches(each.parsed_tree, node) for each in simple.selector_list)
            return is_met != isinstance(simple, parser.NegationSelector)
        return isinstance(simple, parser.NamespaceSelector) or self._is_in_state(simple, node)

    def _has_relative(self, relative: Any, node: Node) -> bool:
        if relative.combinator in " >":
            others = [*node.children]
        else:
            siblings = node.parent.children if node.parent else []
            after, _ = self._place(node, of_type=False)
            others = siblings[after : after + 1 if relative.combinator == "+" else None]
        self.spend(len(others))
        for other in others:
            if self.matches(relative.selector.parsed_tree, other):
                return True
            if relative.combinator == " ":
                self.spend(len(other.children))
                others += other.children
        return False

    def _is_in_state(self, pseudo_class: Any, node: Node) -> bool:
        """As a message is opened: nothing has been pointed at or clicked."""
        if not (place := _PLACE.fullmatch(name := pseudo_class.name)):
            return {
                "root": node.parent is None,
                "empty": not node.children and not node.has_text,
                "link": "href" in node.attributes,
                "any-link": "href" in node.attributes,
                "checked": "checked" in node.attributes,
            }.get(name, False)
        number, count = self._place(node, of_type=place[2] == "of-type")
        if place[1] == "only":
            return count == 1
        if place[1].endswith("last"):
            number = count + 1 - number
        if not name.startswith("nth"):
            return number == 1
        if not (series := _series(pseudo_class)):
            return False
        step, first = series
        return (
            number == first if not step else (number - first) % step == 0 <= (number - first) * step
        )

    def _place(self, node: Node, *, of_type: bool) -> tuple[int, int]:
        """Its number among its siblings, from 1, and how many they are."""
        if (node, of_type) not in self._places:
            kinds: dict[str, list[Node]] = {}
            for sibling in node.parent.children if node.parent else [node]:
                kinds.setdefault(sibling.tag if of_type else "", []).append(sibling)
            for kind in kinds.values():
                for number, sibling in enumerate(kind, 1):
                    self._places[sibling, of_type] = number, len(kind)
        return self._places[node, of_type]


@lru_cache(maxsize=_CACHED_SELECTORS)
def _series(pseudo_class: Any) -> tuple[int, int] | None:
    try:
        series: tuple[int, int] | None = parse_nth(getattr(pseudo_class, "arguments", []))
    except (StopIteration, AttributeError):  # for some that end too early
        return None
    return series
