"""A filter with all that the database holds."""

from contextlib import closing
from dataclasses import replace

from spamfilter.config import Config
from spamfilter.learners.precedents import Precedents
from spamfilter.rules.lists import Lists
from spamfilter.service.filter import Filter, untaught_filter
from spamfilter.service.teacher import Teacher
from spamfilter.store.database import Store
from spamfilter.store.lessons import read_precedents
from spamfilter.store.list_entries import read_entries
from spamfilter.store.models import StoredModel


def load_filter(config: Config) -> Filter:
    spam_filter = untaught_filter(config)
    with closing(Store(config.database, create=False)) as store:
        Teacher(store, spam_filter).refresh()
        with store.reading() as connection:
            StoredModel(spam_filter.model).catch_up(connection)
            lists = Lists(read_entries(connection), base=spam_filter.lists)
            precedents = Precedents(read_precedents(connection))
    return replace(spam_filter, lists=lists, precedents=precedents)
