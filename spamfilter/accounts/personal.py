"""Reads what is each user's own, under whichever of their names it was stored."""

from collections import defaultdict
from dataclasses import dataclass, field

from sqlalchemy import Connection

from spamfilter.config.aliases import ADMINISTRATOR, Users
from spamfilter.engine.filter import Filter
from spamfilter.learners.protocol import Label
from spamfilter.learners.sharing import Reach
from spamfilter.sender.reputation import pack_own, pack_sites
from spamfilter.store import correspondents, user_lessons
from spamfilter.store.user_lessons import LessonSummary


@dataclass
class UserFigures:
    user: str
    lessons: dict[Label, int] = field(default_factory=lambda: dict.fromkeys(Label, 0))
    reach: dict[Reach, int] = field(default_factory=lambda: dict.fromkeys(Reach, 0))
    latest: float = 0.0
    is_believed: bool = True


def stored_names(connection: Connection, users: Users) -> dict[str, list[str]]:
    """By user. The user map may have tied names together since their lessons were given."""
    names = defaultdict(list)
    for name in user_lessons.read_revisions(connection):
        names[users.name_of(name)].append(name)
    return dict(names)


def covered_names(connection: Connection, users: Users, given: str) -> list[str]:
    """Those with lessons that a command takes back when it is given this name."""
    return [name for name in user_lessons.read_revisions(connection) if users.covers(given, name)]


def changed_users(connection: Connection, users: Users, after: int) -> dict[str, list[str]]:
    """As `stored_names`, but only those with a change since a revision."""
    if not (changed := user_lessons.find_changed(connection, after)):
        return {}
    return {
        user: names
        for user, names in stored_names(connection, users).items()
        if not changed.isdisjoint(names)
    }


def own_reputation(connection: Connection, spam_filter: Filter, names: list[str]) -> bytes:
    writers = names if spam_filter.config.sender.correspondents else []
    return pack_own(
        correspondents.read_correspondents(connection, writers),
        correspondents.read_sent_ids(connection, writers),
        correspondents.read_votes(connection, names),
        correspondents.read_route_votes(connection, names),
        spam_filter.rules.known,
    )


def site_reputation(connection: Connection, spam_filter: Filter) -> bytes:
    votes = correspondents.read_votes(connection)
    voters = {vote.user for vote in votes}
    voters -= user_lessons.find_disbelieved(connection, voters)
    believed = {name: spam_filter.users.name_of(name) for name in voters}
    counted = (vote._replace(user=believed[vote.user]) for vote in votes if vote.user in believed)
    routes = correspondents.read_route_votes(connection, [ADMINISTRATOR])
    return pack_sites(counted, routes, spam_filter.rules.known)


def lessons_of(
    connection: Connection, users: Users, user: str, since: float
) -> list[LessonSummary]:
    names = stored_names(connection, users).get(user, [])
    return list(user_lessons.read_shown(connection, names, since))


def figures_by_user(connection: Connection, users: Users) -> list[UserFigures]:
    found: dict[str, UserFigures] = {}
    for count in user_lessons.count_by_user(connection):
        user = users.name_of(count.user)
        figures = found.setdefault(user, UserFigures(user))
        figures.lessons[count.label] += count.lessons
        figures.reach[count.reach] += count.lessons
        figures.is_believed &= user_lessons.is_believed(connection, count.user)
        figures.latest = max(figures.latest, count.latest)
    return [found[user] for user in sorted(found)]
