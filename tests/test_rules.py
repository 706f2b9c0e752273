"""Rule files and matching."""

import pytest

from spamfilter.mail.parse import parse
from spamfilter.rules.patterns import Pattern
from spamfilter.rules.rule import Rule
from spamfilter.rules.ruleset import RuleSet
from tests.support.mail import GTUBE, html, message, multipart


@pytest.mark.parametrize(
    ("pattern", "hit", "miss"),
    [
        ({"body": "(?i)wire .{0,40}today"}, message("WIRE it\ntoday"), message("wire it later")),
        ({"body": "^total$"}, html("<b>to</b>tal"), html("<total>")),
        ({"body": "needle"}, html("<p hidden>needle</p>"), html("<!-- needle -->")),
        ({"body": "needle"}, message("hay " * 100_000 + "needle"), message(Subject="needle")),
        ({"subject": "^Grüße$"}, message(Subject="=?latin1?q?Gr=FC=DFe?="), message("Grüße")),
        ({"url": r"^http://a\.example/$"}, message("HTTP://A.example"), message("a.example")),
        ({"html": "<form"}, html("<form>"), message("<form>")),
        ({"header": {"Reply-To": "@x"}}, message(reply_to="a@x"), message(Cc="a@x")),
        ({"attachment": r"\.iso$"}, multipart("Content-Type: a/b; name=x.iso\n"), message("x.iso")),
        ({"subject": "a", "body": "b"}, message("b", Subject="a"), message("c", Subject="a")),
    ],
    ids=range(10),
)
def test_a_pattern_reads_its_own_part(site, pattern, hit, miss):
    site.use_rules({"name": "MINE", "points": 2.5, **pattern})
    assert [(it["name"], it["points"]) for it in site.check(hit)["rules"]] == [("MINE", 2.5)]
    assert site.hits(miss) == []


def test_a_pattern_that_would_backtrack_cannot_stall_mail(site):
    site.use_rules({"name": "SLOW", "body": "(a+)+$", "points": 1})
    assert site.hits(message("a" * 100_000 + "!")) == []


def test_many_large_patterns_all_work(site):
    rules = [{"name": f"R{n}", "body": rf"<{n}\pL{{1,30}}>", "points": 1} for n in range(70)]
    site.use_rules(*rules)
    assert site.hits(message("<0é> <33abc> <69x>")) == ["R0", "R33", "R69"]


def test_a_reject_rule_refuses_only_before_the_queue(site):
    site.use_rules({"name": "NO", "body": "Friday", "action": "reject"})
    assert site.check(message())["action"] == "reject"
    site.configure(proxy={"mode": "after-queue"})
    assert site.check(message())["action"] == "tag"


@pytest.mark.parametrize(
    ("thresholds", "action"),
    [({}, "tag"), ({"tag": 7}, "tag"), ({"tag": 7.1}, "deliver"), ({"reject": 7}, "reject"),
     ({"tag": None}, "deliver"), ({"tag": None, "reject": 7}, "reject")],
)  # fmt: skip
def test_thresholds(site, thresholds, action):
    site.use_rules({"name": "SEVEN", "body": "Friday", "points": 7})
    site.configure(thresholds=thresholds)
    assert site.check(message())["action"] == action


def test_a_ham_score_is_never_shown_as_the_threshold(site):
    site.use_rules({"name": "NEARLY", "body": "Friday", "points": 4.99})
    assert "ham (deliver), score 4.9," in site.run("check", mail=message()).output


def test_shipped_rules_alone_stay_below_fifteen_points():
    rules = [Rule(f"R{n}", points=4, body=Pattern("Friday")) for n in range(10)]
    mail = parse(message())
    assert 5 < sum(hit.points for hit in RuleSet(shipped=rules).match(mail)) < 15
    assert sum(hit.points for hit in RuleSet(own=rules).match(mail)) == 40


def test_shipped_rules_can_be_changed_or_switched_off(site):
    spam = message(GTUBE)
    assert site.check(spam)["score"] == 1000
    site.configure(rules={"points": {"gtube": 2}})
    assert site.check(spam)["score"] == 2
    for rules in ({"points": {"GTUBE": 0}}, {"shipped": False}):
        site.configure(rules=rules)
        assert site.hits(spam) == []
    site.use_rules({"name": "GTUBE", "body": "XJS", "points": 3}, shipped=True)
    assert site.check(spam)["score"] == 3
    site.configure(rules={"points": {"GTUB": 0}})
    assert "no rule named GTUB" in site.fails("config", "check")


@pytest.mark.parametrize(
    ("rule", "error"),
    [
        ("name: A\n  points: 1\n  body: '(?=x)'", "4: rules.body: not a valid RE2 pattern"),
        ("name: A\n  points: 1\n  body: ''", "4: rules.body: an empty pattern"),
        ("name: A\n  points: 1\n  body: [a-z]", "4: rules.body: expected one value; quote it"),
        ("name: A\n  points: lots\n  body: x", "3: rules.points: expected a number"),
        ("name: A\n  points: .nan\n  body: x", "3: rules.points: expected a number"),
        ("name: A\n  points: 1\n  boddy: x", "4: rules: unknown key 'boddy'; did you mean body?"),
        ("name: A\n  points: 1\n  body: x\n  body: y", "5: rules: 'body' is given twice"),
        ("name: A\n  action: drop\n  body: x", "3: rules.action: expected one of reject"),
        ("name: A\n  points: 1\n  header: x", "4: rules.header: expected lines of the form"),
        ("name: A\n  points: 1", "2: rules: A needs a pattern"),
        ("name: A\n  body: x", "2: rules: A needs points or an action"),
        ("name: A B\n  points: 1\n  body: x", "2: rules.name: needs up to 80 letters"),
        ("{name: A, points: 1, body: x}\n- {name: a, points: 1, body: y}", "3: a is already"),
        ('name: A\n  points: 1\n  body: "\\d"', "4: not valid YAML"),
    ],
)
def test_a_wrong_rule_is_named_with_its_file_and_line(site, rule, error):
    site.write("mine/wrong.YML", f"rules:\n- {rule}\n")
    site.write("mine/notes.txt", "not: [rules")
    site.configure(rules={"paths": ["mine"]})
    assert f"wrong.YML:{error}" in site.fails("config", "check")
