"""`evaluate`."""

import pytest

from spamfilter.evaluation.metrics import misordered_percent
from spamfilter.evaluation.run import Result
from spamfilter.learners.protocol import Label
from tests.support.mail import sample


@pytest.fixture
def index(site):
    lines = []
    for number in range(40):
        for label in ("spam", "ham"):
            site.write(f"corpus/{label} {number}.eml", sample(label, number))
            lines.append(f"{label} {label} {number}.eml\n")
    return site.write("corpus/index", "".join(lines))


def scores(site, index, *words):
    site.run("evaluate", index, "--scores", site.folder / "out.tsv", *words)
    return [line.split("\t") for line in (site.folder / "out.tsv").read_text().splitlines()]


def test_each_message_is_scored_before_it_is_taught_in_a_throw_away_store(site, index):
    site.configure(rules={"shipped": False})
    rows = scores(site, index)
    assert [row[3] for row in rows[:2]] == ["spam 0.eml", "ham 0.eml"]
    assert {float(row[1]) for row in rows[:40]} == {0}
    assert all(row[0] == row[2] for row in rows[40:])
    assert len({row[1] for row in rows[40:]}) == 40
    assert not site.database.exists()


def test_untaught_leaves_the_configured_rules_to_decide(site, index):
    site.use_rules({"name": "DEALS", "header": {"From": "deals"}, "points": 6})
    rows = scores(site, index, "--untaught")
    assert {tuple(row[:3]) for row in rows} == {("spam", "6.0", "spam"), ("ham", "0.0", "ham")}


def test_an_index_is_read_as_people_save_it(site, index):
    clean = scores(site, index)
    typed = index.read_text().replace("spam spam", " SPAM\tspam").replace("\n", " \r\n\r\n")
    index.write_text(typed + "ham absent.eml", encoding="utf-8-sig")
    assert scores(site, index) == clean
    index.write_text("spam a.eml\njunk b.eml\n")
    assert site.fails("evaluate", index).endswith("index:2: expected 'spam PATH' or 'ham PATH'")


def test_misordered_pairs_count_a_tie_as_half():
    scored = [(Label.HAM, 1), (Label.HAM, 3), (Label.SPAM, 2), (Label.SPAM, 3)]
    assert misordered_percent([Result(label, score, label, "") for label, score in scored]) == 37.5
