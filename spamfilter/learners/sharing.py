"""Which of a user's lessons the site's model takes. docs/users.md gives the same rules in words."""

from collections.abc import Collection
from enum import StrEnum
from typing import NamedTuple

from spamfilter.learners.protocol import Label

# In points from the tag threshold. Three in four missed spams lie closer, and nearly no ham does.
CLEAR_LEAD = 2.5
MIN_CONTRARY_LESSONS = 10


class Reach(StrEnum):
    FULL = "full"  # the administrator gave it, or vouches for it
    AGREED = "agreed"  # the site's model thought so already
    DOUBTFUL = "doubtful"  # it moves the site's model, so each user has only a few
    PERSONAL = "personal"  # the site's model does not take it


class Claim(NamedTuple):
    """A user's lesson, beside what the site knows."""

    label: Label
    lead: float | None  # by how many points the learner agrees; None while it abstains
    others: Collection[Label]  # what other people have called this author's mail
    is_bulk: bool

    @property
    def is_seconded(self) -> bool:
        return self.label in self.others

    @property
    def is_matter_of_taste(self) -> bool:
        return self.label is Label.SPAM and self.is_bulk and not self.is_seconded

    @property
    def is_contrary(self) -> bool:
        if self.is_matter_of_taste:
            return False
        return self.lead is not None and self.lead <= -CLEAR_LEAD and not self.is_seconded

    def reach(self, *, is_vouched: bool) -> Reach:
        if self.label is Label.SPAM and Label.HAM in self.others:
            return Reach.PERSONAL
        if is_vouched:
            return Reach.FULL
        if self.lead is not None and self.lead >= CLEAR_LEAD:
            return Reach.AGREED
        return Reach.PERSONAL if self.is_contrary or self.is_matter_of_taste else Reach.DOUBTFUL


def is_credible(contrary: int, lessons: int) -> bool:
    """Of a user's lessons in one class. Even five wrong ones can multiply the false positives."""
    return contrary < MIN_CONTRARY_LESSONS or contrary <= lessons / 2
