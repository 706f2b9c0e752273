"""What must hold for any mail, and for any order of lessons."""

import re
from contextlib import closing

from hypothesis import given, settings
from hypothesis import strategies as st

from fuzz.seeds import SEEDS
from spamfilter.config import load_config
from spamfilter.facts import Arrival
from spamfilter.learners.protocol import Label
from spamfilter.mail.saved import SavedMessage
from spamfilter.mail.text import with_crlf
from spamfilter.service.loading import load_filter
from spamfilter.service.stamp import stamp
from spamfilter.store.lessons import Lesson, Origin
from tests.support.mail import field, message, sample
from tests.support.site import Site
from tests.support.smtp import Client
from tests.test_learning import assert_counts_equal_the_counted_lessons, teacher_of

LINE_PIECES = [b"\r", b"\n", b"\r\n", b".", b"\r\n.\r\n", b"X-Spam-Flag: YES", b"x" * 1_001]
MAIL_LINES = [line for seed in SEEDS["mime"] for line in seed.splitlines(keepends=True)]


def made_of(pieces, most):
    return st.lists(st.sampled_from(pieces) | st.binary(max_size=6), max_size=most).map(b"".join)


def test_a_relayed_body_is_unchanged_but_for_bare_line_ends(site, hop):
    site.serve()

    @given(made_of(LINE_PIECES, 20))
    def relay(body):
        hop.delivered.clear()
        assert client.send(message(body)).startswith("250")
        (delivered,) = hop.delivered
        expected = re.sub(rb"\r\n|\r|\n", b"\r\n", body + b"\r\n")
        assert delivered.raw.partition(b"\r\n\r\n")[2] == expected

    with Client(site.port) as client:
        relay()


def test_any_bytes_get_a_verdict_from_a_whole_scan(site):
    site.teach(20)
    spam_filter = load_filter(load_config(site.config))

    @settings(max_examples=300)
    @given(made_of(MAIL_LINES, 40).map(with_crlf))
    def judge(raw):
        evidence = spam_filter.scan_arriving(raw, Arrival())
        assert not evidence.is_partial
        edit = stamp(spam_filter.verdict(evidence), "ID", spam_filter.config)
        assert field(b"".join(edit.apply(raw)), "X-Spam-Status")[0].startswith(("Yes", "No"))

    judge()


@settings(max_examples=12)
@given(st.lists(st.tuples(st.integers(0, 3), st.sampled_from([*Label, None])), min_size=4))
def test_any_order_of_lessons_leaves_the_counts_of_the_last_ones(tmp_path_factory, steps):
    with closing(Site(tmp_path_factory.mktemp("lessons"))) as site:
        site.configure(rules={"shipped": False})
        teacher = teacher_of(site)
        for number, label in steps:
            saved = SavedMessage(sample("ham", number))
            if label:
                teacher.learn_one(saved, Lesson(label, Origin.PERSON))
            else:
                teacher.forget_all([saved])
        assert_counts_equal_the_counted_lessons(site)
        last = list(dict(steps).values())
        assert site.stats()["lessons"] == {label: last.count(label) for label in Label}
