"""Learns categories from the folders that `categories.folders` names."""

from collections import Counter

from spamfilter.categories.sorter import MAX_LESSONS
from spamfilter.mail.saved import read_saved
from spamfilter.mail.sources import Unreadable
from spamfilter.mailboxes.mailbox import Item, Mailbox
from spamfilter.service.categories import CategoryTeacher
from spamfilter.service.filter import Filter
from spamfilter.service.teacher import Outcome, batches
from spamfilter.store.database import Store
from spamfilter.store.lessons import Origin, Via
from spamfilter.store.synced import Seen, read_seen, remove_seen, save_seen

_SETTLED = Seen(in_junk=False, is_settled=True)


def sync_categories(
    store: Store, spam_filter: Filter, mailbox: Mailbox, *, again: bool
) -> dict[str, Counter[Outcome]]:
    """By category. Mail that its own header has filed there would only confirm the model."""
    teacher, user = (
        CategoryTeacher(store, spam_filter),
        spam_filter.users.checked_name(mailbox.user),
    )
    key, max_bytes = f"{mailbox.name} categories", spam_filter.config.proxy.max_message_size
    with store.reading() as connection:
        seen = read_seen(connection, key)
    found: dict[str, list[Item]] = {}
    for category, item in mailbox.sorted_items():
        # With the category, so that a folder is read again once it stands for another.
        found.setdefault(category, []).append(item._replace(place=f"{category} {item.place}"))
    outcomes: dict[str, Counter[Outcome]] = {}
    for category, items in found.items():
        latest = sorted(items, key=lambda it: it.arrival)[-MAX_LESSONS:]
        for batch in batches(
            it for it in latest if it.size <= max_bytes and (again or it.place not in seen)
        ):
            read = {item: read_saved(it) for item, it in mailbox.fetch(batch)}
            messages = (it[1] for it in read.values() if not isinstance(it, Unreadable))
            telling = (it for it in messages if it.category != category and not it.is_digest)
            taught = teacher.learn_all(telling, category, Origin.IMPORT, user, Via.SYNC)
            outcomes.setdefault(category, Counter()).update(taught)
            done = (
                item
                for item, it in read.items()
                if not (isinstance(it, Unreadable) and it.may_pass)
            )
            with store.writing() as connection:
                save_seen(connection, key, {item.place: _SETTLED for item in done})
    if gone := seen.keys() - {item.place for items in found.values() for item in items}:
        with store.writing() as connection:
            remove_seen(connection, key, gone)
    return outcomes
