"""Reads what the database holds for a filter: all of it once, or what has changed."""

import logging
from collections.abc import Mapping
from contextlib import closing
from dataclasses import replace
from typing import NamedTuple

from sqlalchemy import Connection

from spamfilter.accounts.choices import chosen_thresholds
from spamfilter.accounts.personal import own_reputation, site_reputation, stored_names
from spamfilter.accounts.rule_points import points_in_force, rules_in_force
from spamfilter.config import Config
from spamfilter.config.aliases import ADMINISTRATOR
from spamfilter.engine.campaigns import Campaigns
from spamfilter.engine.filter import Filter, filter_from_config
from spamfilter.errors import UserError, printable
from spamfilter.learners.categories.classifier import CategoryClassifier
from spamfilter.rules.lists import Entry, Lists
from spamfilter.sender.popular import PopularDomains
from spamfilter.store.campaigns import read_campaigns
from spamfilter.store.database import Store, Subject, latest_change
from spamfilter.store.list_entries import read_edits, read_entries
from spamfilter.store.memory import read_memory
from spamfilter.store.models import DamagedModel, StoredModel
from spamfilter.store.popular import read_popular
from spamfilter.store.user_lessons import read_overlay
from spamfilter.training.categories import load_classifier, read_classifier
from spamfilter.training.fitted import load_ensemble
from spamfilter.training.trainer import Trainer

Revisions = Mapping[Subject, int]

log = logging.getLogger(__name__)


class SiteChanges(NamedTuple):
    """The small parts, of which each process has a copy. None where nothing has changed."""

    campaigns: Campaigns | None = None
    entries: list[Entry] | None = None
    thresholds: dict[str, float] | None = None
    classifier: tuple[CategoryClassifier | None] | None = None  # there may be none any more
    popular: PopularDomains | None = None
    rule_points: dict[str, float] | None = None

    def applied_to(self, spam_filter: Filter, configured: Lists) -> Filter:
        if self.campaigns is not None:
            spam_filter = replace(spam_filter, campaigns=self.campaigns)
        if self.entries is not None:
            spam_filter = replace(spam_filter, lists=Lists(self.entries, base=configured))
        if self.thresholds is not None:
            spam_filter = replace(spam_filter, chosen_thresholds=self.thresholds)
        if self.classifier is not None:
            spam_filter = replace(spam_filter, classifier=self.classifier[0])
        if self.popular is not None:
            spam_filter = replace(spam_filter, popular=self.popular)
        if self.rule_points is not None:
            rules = spam_filter.rules.with_points(self.rule_points)
            spam_filter = replace(spam_filter, rules=rules)
        return spam_filter


class OwnData(NamedTuple):
    """A user's."""

    overlay: bytes
    reputation: bytes


class FilterChanges(NamedTuple):
    revisions: Revisions
    site: SiteChanges
    site_reputation: bytes | None
    list_edits: dict[Entry, bool] | None  # in place of all entries, where they are known


def read_own(connection: Connection, spam_filter: Filter, names: list[str]) -> OwnData:
    """`names` are one user's stored ones."""
    return OwnData(read_overlay(connection, names), own_reputation(connection, spam_filter, names))


def read_changes(
    connection: Connection, spam_filter: Filter, since: Revisions, followed: int | None = None
) -> FilterChanges:
    """Of what is the whole site's. A subject that `since` lacks counts as changed.

    `followed` is the store's revision at the last reading, if there was one. The lists' edits
    are of use only if they go on from there, which they may not on a standby server that lagged.
    """
    subjects = (
        Subject.LESSONS,
        Subject.CAMPAIGNS,
        Subject.LISTS,
        Subject.CLASSIFIER,
        Subject.POPULAR,
    )
    revisions = {subject: latest_change(connection, subject) for subject in subjects}
    changed = {subject for subject in subjects if revisions[subject] != since.get(subject)}
    site, reputation, edits = SiteChanges(), None, None
    if not changed.isdisjoint([Subject.LESSONS, Subject.CAMPAIGNS]):
        site = site._replace(campaigns=read_campaigns(connection, spam_filter.users))
    if Subject.LESSONS in changed:
        reputation = site_reputation(connection, spam_filter)
    if Subject.LISTS in changed:
        thresholds = chosen_thresholds(connection, spam_filter.users)
        if Subject.LISTS in since and followed is not None and followed < revisions[Subject.LISTS]:
            edits = read_edits(connection, after=followed)
        entries = read_entries(connection) if edits is None else None
        site = site._replace(entries=entries, thresholds=thresholds)
        site = site._replace(rule_points=points_in_force(connection, spam_filter.config))
    if Subject.CLASSIFIER in changed:
        site = site._replace(classifier=(read_classifier(connection, spam_filter)[1],))
    if Subject.POPULAR in changed:
        site = site._replace(popular=read_popular(connection))
    return FilterChanges(revisions, site, reputation, edits)


def load_untaught(config: Config) -> Filter:
    """Of all that is stored, it knows only the list of popular domains and the rules' points."""
    spam_filter = filter_from_config(config)
    try:
        with closing(Store(config.database, create=False)) as store, store.reading() as connection:
            rules = rules_in_force(connection, config, spam_filter.rules)
            return replace(spam_filter, rules=rules, popular=read_popular(connection))
    except UserError as error:
        unused = "no list of popular domains is used, and no points from the web page"
        log.warning("Warning: %s: %s", unused, printable(str(error)))
        return spam_filter


def load_filter(config: Config, recipient: str = "") -> Filter:
    """Of what is users' own, only the recipient's is read."""
    spam_filter = filter_from_config(config)
    user = spam_filter.users.name_of(recipient)
    with closing(Store(config.database, create=False)) as store:
        try:
            Trainer(store, spam_filter).refresh()
            with store.reading() as connection:
                StoredModel(spam_filter.model).catch_up(connection)
        except DamagedModel:
            Trainer(store, spam_filter).load()
        ensemble = load_ensemble(store, spam_filter)
        classifier = load_classifier(store, spam_filter)
        with store.reading() as connection:
            loaded = {Subject.CLASSIFIER: latest_change(connection, Subject.CLASSIFIER)}
            names = stored_names(connection, spam_filter.users).get(user, [])
            changes = read_changes(connection, spam_filter, loaded)
            own = read_own(connection, spam_filter, names)
            memory = read_memory(connection)
    return replace(
        changes.site.applied_to(spam_filter, spam_filter.lists),
        ensemble=ensemble,
        classifier=classifier,
        key=store.key,
        memory=memory,
        overlays={user: own.overlay},
        reputations={user: own.reputation, ADMINISTRATOR: changes.site_reputation or b""},
    )
