"""What every server asks of a message that has arrived: the verdicts, in bounded time."""

from collections.abc import Callable, Sequence

from spamfilter.addresses import IPAddress
from spamfilter.mail.message import Raw
from spamfilter.service.filter import Filter
from spamfilter.service.helper import Scanner
from spamfilter.verdict import Verdict


class Judge:
    def __init__(
        self,
        current_filter: Callable[[], Filter],
        on_judged: Callable[[Raw, str, Sequence[Verdict]], None] | None = None,
    ) -> None:
        self.current_filter = current_filter
        self._on_judged = on_judged
        self._scanner = Scanner()

    async def verdicts(
        self,
        raw: Raw,
        sender: str,
        peer: IPAddress | None,
        recipients: Sequence[str],
        *,
        may_refuse: bool,
        may_teach: bool = True,
    ) -> list[Verdict]:
        """One for each recipient. Raises `Busy`."""
        spam_filter = self.current_filter()
        evidence = await self._scanner.scan(spam_filter, raw, sender, peer)
        verdicts = spam_filter.verdicts(evidence, recipients, may_refuse)
        if self._on_judged and may_teach:
            self._on_judged(raw, sender, verdicts)
        return verdicts
