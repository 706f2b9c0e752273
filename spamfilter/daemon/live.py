"""A filter that follows the database. Only the supervisor reads that; workers share its model."""

import logging
import time
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from spamfilter.accounts.personal import changed_users
from spamfilter.config import Config
from spamfilter.config.aliases import ADMINISTRATOR
from spamfilter.daemon.shared import Lock, SharedBuckets, SharedMapping, SharedValue, shared_zeros
from spamfilter.daemon.shared_lists import SharedLists
from spamfilter.daemon.shared_users import UnreadUsers
from spamfilter.engine.filter import Filter, filter_from_config
from spamfilter.errors import DatabaseFault, UserError, printable
from spamfilter.learners.model import Summary, untaught_model
from spamfilter.mail.attachments.sandbox import sandbox_for
from spamfilter.mail.facts import Arrival
from spamfilter.pipeline.scanner import open_dns_checker
from spamfilter.sender.memory import BUCKET_BYTES, BUCKETS, SenderMemory
from spamfilter.store.backend import StoreLost
from spamfilter.store.backup.mending import drop_damaged_lessons
from spamfilter.store.damage import DamagedLessons, find_damaged_lessons
from spamfilter.store.database import Store, Subject, latest_change, latest_revision
from spamfilter.store.last_good import file_of, open_copy, save_copy
from spamfilter.store.memory import catch_up
from spamfilter.store.models import DamagedModel, StoredModel
from spamfilter.training.categories import load_classifier
from spamfilter.training.fitted import load_ensemble
from spamfilter.training.loading import (
    FilterChanges,
    OwnData,
    Revisions,
    SiteChanges,
    read_changes,
    read_own,
)
from spamfilter.training.trainer import Trainer

USERS_CPU_SECONDS = 0.1  # at a time, while users are still to be read

log = logging.getLogger(__name__)


class WentBack(Exception):
    """As after a change to a standby server that lagged. What is in memory is then wrong."""


def open_last_good(config: Config, fault: DatabaseFault) -> Store:
    """Raises the fault again, unless it is that of a server and this host has a copy."""
    file = None if isinstance(fault, StoreLost) else file_of(config.database)
    if not (file and (copy := open_copy(file))):
        raise fault
    return copy


class LiveFilter:
    def __init__(
        self,
        config: Config,
        store: Store,
        last_good: Store | None = None,
        *,
        is_gradual: bool = False,
    ) -> None:
        """With `last_good`, it begins as that is, and asks the store nothing until it follows.

        If it `is_gradual`, a large site's users are left for `follow` to read, some at a time.
        """
        self.config = config
        untaught = filter_from_config(config)
        self.dns_checker = open_dns_checker(config, shared_zeros)
        self.store = store
        self.untaught = replace(untaught, key=self.store.key)
        self._overlays, self._reputations = SharedMapping(), SharedMapping()
        memory = SenderMemory(store.key, SharedBuckets(BUCKETS, BUCKET_BYTES))
        self._filter = replace(
            self.untaught, overlays=self._overlays, reputations=self._reputations, memory=memory
        )
        self._stored = StoredModel(untaught_model(config, untaught.options, shared_zeros))
        self._model_lock = Lock()
        self._summaries: SharedValue[Summary] = SharedValue()
        self._site = [SharedValue[Any]() for _ in SiteChanges._fields]
        self._lists = SharedLists(untaught.lists)
        self.unread = UnreadUsers({})
        self._followed: SharedValue[int] = SharedValue()
        self._revision: int | None = None
        self._edition: object | None = None
        self._revisions: Revisions = {}
        self._was_stale = False
        self._fitted_revision: int | None = None
        self.has_new_ensemble = False
        self.has_unsaved_state = False
        self._state_file = file_of(config.database)
        if last_good:
            self._follow(last_good)
            self._read_all_users(last_good)
            self._doubt_lists()
            self.has_unsaved_state = False
            if self._was_stale:
                raise UserError("the last good state has no model for these settings")
        else:
            self._begin(is_gradual)
            self.save_state()

    @property
    def left_out(self) -> tuple[str, ...]:
        """The groups of features that the model lacks, until the lessons are extracted again."""
        return self._stored.model.summary.left_out

    def follow(self) -> None:
        """In the supervisor: pass on whatever has changed."""
        known, self._edition = self._edition, None  # until this has succeeded
        # Not before the first look, which has the words for a store that is lost.
        edition = None if self._revision is None else self.store.backend.edition()
        if edition is None or edition != known:
            try:
                self._follow(self.store)
            except Exception:
                self._doubt_lists()
                raise
        self._edition = edition
        if self.unread.names:
            self._read_some_users(self.store)

    def save_state(self) -> None:
        """For a start while the database server is down."""
        self.has_unsaved_state = False
        try:
            if self._state_file:
                save_copy(self.store, self._state_file)
        except (UserError, OSError) as error:
            log.warning("the last good state is not saved: %s", printable(str(error)))

    def _begin(self, is_gradual: bool) -> None:
        try:
            self._load_models(is_gradual)
        except DamagedLessons:  # in a way that their readers cannot pass over
            with self.store.writing() as connection:
                for loss in drop_damaged_lessons(connection, find_damaged_lessons(connection)):
                    log.error("dropped %s, which could not be read", loss.text)
            self._load_models(is_gradual)

    def _load_models(self, is_gradual: bool) -> None:
        model = untaught_model(self.config, self.untaught.options)
        trainer = Trainer(self.store, replace(self.untaught, model=model))
        trainer.refresh_quickly()
        load_classifier(self.store, self.untaught)
        try:
            self.follow()
        except DamagedModel:
            trainer.load()
            self.follow()
        if not is_gradual:
            self._read_all_users(self.store)

    def _follow(self, store: Store) -> None:
        with store.reading() as connection:
            catch_up(connection, self._filter.memory)
            if (latest := latest_revision(connection)) == self._revision:
                return
            if latest < (self._revision or 0):
                raise WentBack
            if self._stored.is_behind(connection):
                with self._model_lock.held(to_write=True):
                    self._stored.catch_up(connection)
                self._summaries.post(self._stored.model.summary)
            users = changed_users(connection, self._filter.users, after=self._revision or 0)
            if self._revision is None:
                self.unread, users = UnreadUsers(users), {}
            own = {user: read_own(connection, self._filter, users[user]) for user in users}
            self._post(read_changes(connection, self._filter, self._revisions, self._revision))
            self._post_own(own)
            is_stale = self._stored.is_stale(connection)
            revision = latest_change(connection, Subject.FITTED)
        if revision != self._fitted_revision and self._filter.ensemble.wanted:
            self._load_ensemble(store)
            self._fitted_revision = revision
        if is_stale and not self._was_stale:
            log.warning("lessons were given with another learner set; reload to use them")
        self._was_stale, self._revision = is_stale, latest
        self._followed.post(latest)
        self.has_unsaved_state = self._state_file is not None

    def _doubt_lists(self) -> None:
        """A database that comes back may lack edits that were followed, and have others since."""
        self._revisions = {
            subject: revision
            for subject, revision in self._revisions.items()
            if subject is not Subject.LISTS
        }

    def _post(self, changes: FilterChanges) -> None:
        if changes.site.entries is not None:
            self._lists.post(changes.site.entries)
        elif changes.list_edits:
            self._lists.post_edits(changes.list_edits)
        for shared, value in zip(self._site, changes.site._replace(entries=None), strict=True):
            if value is not None:
                shared.post(value)
        if changes.site_reputation is not None:
            self._reputations.post({ADMINISTRATOR: changes.site_reputation})
        self._revisions = changes.revisions

    def _post_own(self, by_user: Mapping[str, OwnData]) -> None:
        if by_user:
            self._overlays.post({user: own.overlay for user, own in by_user.items()})
            self._reputations.post({user: own.reputation for user, own in by_user.items()})
        self.unread.note_read(by_user)

    def _read_some_users(self, store: Store) -> None:
        own, deadline = {}, time.process_time() + USERS_CPU_SECONDS
        with store.reading() as connection:
            for user in self.unread.in_turn():
                own[user] = read_own(connection, self._filter, self.unread.names[user])
                if time.process_time() > deadline:
                    break
        self._post_own(own)

    def _read_all_users(self, store: Store) -> None:
        while self.unread.names:
            self._read_some_users(store)

    def _load_ensemble(self, store: Store) -> None:
        """Workers that are forked from now on share it."""
        ensemble = load_ensemble(store, self._filter)
        for problem in ensemble.problems:
            log.warning("%s", problem)
        if ensemble.fitted:
            log.info("loaded the model of %s", " and of ".join(ensemble.fitted))
        self._filter, self.has_new_ensemble = replace(self._filter, ensemble=ensemble), True

    def prepare_to_fork(self) -> None:
        """Build now what each worker would otherwise build for itself."""
        self.store.close()
        sandbox_for(self.config.reading.for_tesseract)
        self.current().scan_arriving(
            b"Content-Type: text/html\r\n\r\nhttp://example.org/", Arrival()
        )

    async def has_data_of(self, recipients: Iterable[str]) -> bool:
        """In a worker. Soon after a start, it may have to wait."""
        users = map(self.untaught.users.name_of, recipients)
        return self.unread.are_none or await self.unread.wait_for({*users})

    def current(self) -> Filter:
        """In a worker, or the web server."""
        if revision := self._followed.news():  # first, since it is posted last
            self._filter = replace(self._filter, revision=revision)
        if summary := self._summaries.news():
            model = replace(self._stored.model, summary=summary, guard=self._model_lock.held)
            self._filter = replace(self._filter, model=model)
        news = SiteChanges._make([shared.news() for shared in self._site])
        self._filter = news.applied_to(self._filter, self.untaught.lists)
        if (lists := self._lists.current()) is not self._filter.lists:
            self._filter = replace(self._filter, lists=lists)
        return self._filter
