"""A spam filter for mail servers. Only the names exported here are public."""

from typing import TYPE_CHECKING

from spamfilter.errors import UserError

if TYPE_CHECKING:
    from spamfilter.library import Reason, Result, SpamFilter

__version__ = "0.1.0"
__all__ = ["Reason", "Result", "SpamFilter", "UserError", "__version__"]


def __getattr__(name: str) -> object:
    """Only when they are asked for, so that the command starts quickly."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from spamfilter import library

    return getattr(library, name)
