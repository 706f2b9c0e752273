"""What remains once mail is connected. Mail does not depend on any of it."""

from contextlib import closing

from spamfilter.config import Config
from spamfilter.store.database import Store
from spamfilter.store.popular import read_popular
from spamfilter.tools.setup.programs import FILTER, run, unit_property
from spamfilter.tools.setup.record import Record


def has_domains(config: Config) -> bool:
    with closing(Store(config.database)) as store, store.reading() as connection:
        return bool(read_popular(connection))


def set_timers(config: Config, record: Record, *, updates: bool, has_own_list: bool) -> None:
    run("systemctl", "enable", FILTER)
    if config.sync.maildirs or config.sync.imap:
        _switch(record, f"{FILTER}-sync.timer", on=True)
    if updates:
        # Unless the unit names the site's list too, it would put the default one in its place.
        names_list = "--from" in unit_property(f"{FILTER}-update.service", "ExecStart")
        _switch(record, f"{FILTER}-update.timer", on=names_list or not has_own_list)


def _switch(record: Record, timer: str, *, on: bool) -> None:
    """Only once, so that the administrator's later choice stays."""
    was_on = unit_property(timer, "UnitFileState") == "enabled"
    if timer not in record.timers and was_on != on:
        run("systemctl", "enable" if on else "disable", "--now", timer)
        record.timers[timer] = was_on
        record.save()
