"""The prefilter may save work, but must never change what matches."""

import pytest
import re2
from hypothesis import example, given, settings
from hypothesis import strategies as st

from spamfilter.rules import patterns, prefilter
from spamfilter.rules.literals import Reach, literals_of
from spamfilter.rules.prefilter import Prefilter

WORDS = ["ask", "ASK", "aſ\u212a", "bet", "éte", "ÉTE", "$", "7", "a", " ", " ", " ", "\n", "]"]
ATOMS = [
    *WORDS[:-1],
    *r"\b ^ $ \A \z \B . \w \S \s \W \d \$ \] \pL \x20 [ab] [^a] [a-z] [\d,.] []a]".split(),
    *("[ ab]", "[ -z]", "(?i)", "(?m)", "(?s)", "(?-i)", "{", r"\Qa b\E", r"\ "),
]
REPEATS = ["", "", "", "?", "*", "+", "+?", "{2}", "{0,2}", "{1,3}", "{2,}", "{0}", "{,2}"]


def _grown(parts):
    repeated = st.builds(str.__add__, parts, st.sampled_from(REPEATS))
    branches = st.lists(st.lists(repeated, max_size=4).map("".join), min_size=1, max_size=3)
    opening = st.sampled_from(["(", "(?:", "(?i:"])
    return st.builds(lambda start, each: f"{start}{'|'.join(each)})", opening, branches)


PARTS = st.recursive(st.sampled_from(ATOMS), _grown, max_leaves=8)
PATTERNS = st.builds("{}{}{}".format, PARTS, st.sampled_from(["ask", "bet ", "(ask|éte)"]), PARTS)
TEXTS = st.lists(st.lists(st.sampled_from(WORDS), max_size=30).map("".join), max_size=10)


@settings(max_examples=200, deadline=None)
@given(PATTERNS, TEXTS)
@example("^ask", ["a ask", "ask a"])
@example("ask$", ["ask a", "a ask"])
@example("(?i)ask", ["a aſ\u212a a"])
@example(r"ask \S+ bet", ["ask a a a a bet", "ask 7 bet"])
@example(r"7( \w+){2} ask", ["a 7 a a ask a", "7 a a a ask"])
def test_the_passages_match_just_if_the_text_does(pattern, texts):
    try:
        compiled = re2.compile(pattern.encode(), patterns._options())
    except re2.error:
        return
    if literals := literals_of(pattern):
        for data in map(str.encode, texts):
            passage = Prefilter([literals]).passages(data).get(0)
            assert bool(passage and compiled.search(passage)) == bool(compiled.search(data))


@pytest.mark.parametrize(
    ("pattern", "literals"),
    [
        (r"\bwire (\w+ ){0,3}transfers?\b", {"transfer": Reach(4, 0), "transfers": Reach(4, 0)}),
        (r"prize|lotto.*won", {"prize": Reach(0, 0), "lotto": Reach(0, float("inf"))}),
        (r"prize|\d+", {}),
        (r"(prize)?", {}),
        (r"\pLprize", {}),
    ],
)
def test_literals(pattern, literals):
    assert literals_of(pattern) == literals


def test_only_passages_are_handed_on():
    found = Prefilter([literals_of(r"\w+ prize"), literals_of("lotto")])
    assert found.passages(b"you have won a prize this year") == {0: b"\xff a prize \xff"}


@pytest.mark.parametrize(
    "filler",
    ["", "x" * prefilter.MAX_TEXT_BYTES, "word1 " * (prefilter.MAX_PASSAGES + 1)],
    ids=["short", "long", "crowded"],
)
def test_many_patterns_are_all_tried_on_any_text(filler):
    many = patterns.PatternSet([r"\d{5}", *(rf"\bword{number} \w+ end" for number in range(200))])
    found = many.matching([f"word7 an end {filler} word199 the end word8 of the end 12345"])
    assert found == {r"\d{5}", r"\bword7 \w+ end", r"\bword199 \w+ end"}


def test_a_text_without_spaces_is_not_read_once_for_each_pattern():
    words = [f"word{number}x" for number in range(50)]
    found = Prefilter(map(literals_of, words))
    assert found.passages(",".join([*words, "z" * 50_000]).encode()) is None


def test_a_set_that_is_too_large_is_split_and_not_tried_one_by_one(monkeypatch):
    monkeypatch.delattr(re2, "compile")
    large = [rf"word{number}:.{{0,300}}end" for number in range(patterns.PATTERNS_PER_SET)]
    found = patterns.PatternSet(large).matching(["word3: the end", "word17: end", "word31: end"])
    assert found == {large[3], large[17], large[31]}
