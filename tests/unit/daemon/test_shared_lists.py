"""A worker's lists follow the supervisor's, however many posts it has missed."""

from copy import copy

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spamfilter.daemon import shared_lists
from spamfilter.rules.lists import Kind, Lists, Senders, make_entry
from spamfilter.util.addresses import ip_address

ANN = "ann@example.test"
ENTRIES = [
    make_entry(Kind.BLOCK, "a.example"),
    make_entry(Kind.BLOCK, "192.0.2.0/24"),
    make_entry(Kind.BLOCK, "198.51.100.0/24"),
    make_entry(Kind.ALLOW, "x@a.example", ANN),
    make_entry(Kind.ALLOW, "b.example", ANN),
    make_entry(Kind.BLOCK_URL, "c.example"),
]
FILES = Lists([make_entry(Kind.BLOCK, "b.example")])


def answers(lists):
    probes = [
        *(Senders(f"x@{name}.example") for name in "ab"),
        *(Senders(client=ip_address(address)) for address in ("192.0.2.7", "198.51.100.7")),
        Senders(link_hosts=frozenset(["c.example"])),
    ]
    matches = [lists.match(probe, [ANN]) for probe in probes]
    return matches, lists.blocks_urls, lists.may_allow([ANN])


def forked(supervisor):
    worker = copy(supervisor)
    worker._editions, worker._edits = copy(worker._editions), copy(worker._edits)
    worker._lists = Lists(base=FILES)
    return worker


@given(st.lists(st.tuples(st.sets(st.sampled_from(ENTRIES)), *[st.booleans()] * 2), max_size=8))
def test_edits_give_what_a_fresh_start_would(steps):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(shared_lists, "MAX_EDITS", 3)
        supervisor = shared_lists.SharedLists(FILES)
        worker = forked(supervisor)
        before = set()
        for entries, is_read, is_known in steps:
            if is_known:
                supervisor.post_edits({entry: entry in entries for entry in entries ^ before})
            else:
                supervisor.post([*entries])
            before = entries
            if is_read:
                assert answers(worker.current()) == answers(Lists(entries, base=FILES))


def test_one_edit_does_not_build_a_long_list_again():
    entries = [make_entry(Kind.BLOCK, f"{number}.example") for number in range(3_000)]
    supervisor = shared_lists.SharedLists(FILES)
    worker = forked(supervisor)
    supervisor.post(entries)
    before = worker.current()
    supervisor.post([*entries, ENTRIES[0]])
    assert worker.current() is before and before.match(Senders("x@a.example")) == ENTRIES[0]
