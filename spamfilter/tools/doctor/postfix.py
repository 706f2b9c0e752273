"""How Postfix is wired to the filter, and what can go wrong there."""

from collections.abc import Iterator, Sequence

from spamfilter.config import Config, Mode
from spamfilter.config.endpoints import Address
from spamfilter.tools.doctor.finding import Finding, fault, ok, warning
from spamfilter.tools.doctor.postconf import Service

_RELAY_GUARDS = ("reject_unauth_destination", "defer_unauth_destination", "reject", "defer")
_RESTRICTIONS = [
    f"smtpd_{step}_restrictions"
    for step in ("client", "helo", "sender", "recipient", "data", "end_of_data")
]


class Wiring:
    def __init__(self, config: Config, services: Sequence[Service]) -> None:
        self._config = config
        self._services = services
        self._proxy = config.proxy.listen if config.proxy.enabled else None
        servers = [service for service in services if service.program == "smtpd"]
        is_proxied = any(self._is_before(server) or self._is_after(server) for server in servers)
        back = [config.proxy.next_hop.address if is_proxied else None, config.milter.copies_to]
        self._returns = [
            server
            for server in servers
            if server.address and any(map(server.address.is_same, filter(None, back)))
        ]
        # One that takes mail from outside and filters it is no way back, whatever the settings say.
        self._looping = [
            service
            for service in self._returns
            if self._ways(service) and not service.is_on_loopback
        ]
        self._returns = [service for service in self._returns if service not in self._looping]
        self._entrances = [server for server in servers if server not in self._returns]
        self._filtered = [service for service in self._entrances if self._ways(service)]

    @property
    def entrance(self) -> Address | None:
        """Where mail from outside comes in, on its way through the filter."""
        return next((service.address for service in self._filtered if service.address), None)

    def check(self) -> Iterator[Finding]:
        for service in self._filtered:
            yield ok("Postfix", f"{service.name} is filtered {' and '.join(self._ways(service))}")
        if not self._filtered:
            yield (warning if self._config.spamd.listen else fault)(
                "Postfix",
                "no listener hands mail to the proxy or the milter",
                "Run `spamfilter setup`, unless spamc or `filter` is to do the work.",
            )
        for service in self._looping:
            text = f"the filter hands mail back to {service.name}, where it came from"
            yield fault(
                "Loop", text, "Set proxy.next_hop, or milter.copies_to, to 127.0.0.1:10026."
            )
        for service in self._returns:
            yield from self._check_return(service)
        for service in self._entrances:
            yield from _check_relaying(service)
        for service in self._filtered:
            yield from self._check_filtering(service)
        yield from _check_recipients(self._filtered)
        has_reports = self._config.reports.spam or self._config.reports.ham
        with_logins = (
            service
            for service in self._entrances
            if service.words("smtpd_sasl_auth_enable") == ["yes"]
        )
        if has_reports and not any(map(self._has_milter, with_logins)):
            yield warning(
                "Reports",
                "no listener with logins uses the milter, so no report can arrive",
                "Set milter.listen, and add it to smtpd_milters for the submission port.",
            )

    def _is_before(self, service: Service) -> bool:
        return service.names("smtpd_proxy_filter", self._proxy)

    def _is_after(self, service: Service) -> bool:
        return service.names("content_filter", self._proxy)

    def _has_milter(self, service: Service) -> bool:
        return service.has_milter(self._config.milter.listen)

    def _ways(self, service: Service) -> list[str]:
        daemon_name = service.settings.get("milter_macro_daemon_name", "")
        is_scanned = not self._config.milter.only_records(daemon_name)
        ways = {
            "before the queue": self._is_before(service),
            "after the queue": self._is_after(service),
            "by the milter": self._has_milter(service) and is_scanned,
        }
        return [way for way, is_used in ways.items() if is_used]

    def _check_return(self, service: Service) -> Iterator[Finding]:
        name = service.name
        for setting in ("smtpd_proxy_filter", "content_filter"):
            if service.names(setting, self._proxy):
                text = f"{name} hands filtered mail to the filter again"
                yield fault("Loop", text, f"Add `-o {setting}=` to it in master.cf.")
        if service.words("smtpd_milters"):
            text = f"{name} has milters, which could sign forged mail as the site's own"
            yield fault("Reinjection", text, "Add `-o smtpd_milters=` to it in master.cf.")
        if not service.is_on_loopback:
            text = f"{name} takes unfiltered mail from other hosts"
            yield fault("Open relay", text, "In master.cf, put 127.0.0.1: before its port.")
        checking = [
            setting
            for setting in _RESTRICTIONS
            for word in service.words(setting)
            if word.startswith(("reject_", "check_")) and word not in _RELAY_GUARDS
        ]
        if checking and any(map(self._is_after, self._filtered)):
            text = f"{name} may refuse queued mail, which then bounces to a forged sender"
            yield warning("Backscatter", text, f"Add `-o {checking[0]}=` to it in master.cf.")

    def _check_filtering(self, service: Service) -> Iterator[Finding]:
        name, mode = service.name, self._config.proxy.mode
        if len(self._ways(service)) > 1:
            text = f"{name} has each message scanned twice"
            yield warning("Postfix", text, "Use either the proxy or the milter there.")
        if self._is_after(service) and mode is Mode.BEFORE_QUEUE:
            transport = service.settings["content_filter"].partition(":")[0]
            sends_queue_id = any(
                service.words("smtp_send_xforward_command") == ["yes"]
                for service in self._services
                if service.name == transport and service.kind == "unix"
            )
            yield (warning if sends_queue_id else fault)(
                "Backscatter",
                f"{name} queues mail first, so a refusal would bounce to a forged sender",
                "Set proxy.mode to after-queue.",
            )
        if self._is_before(service) and mode is Mode.AFTER_QUEUE:
            text = f"{name} could refuse blocked mail, but the filter only tags it"
            yield warning("Postfix", text, "Set proxy.mode to before-queue.")
        if self._is_before(service) and service.words("smtpd_milters"):
            text = f"the milters of {name} see no content, because of smtpd_proxy_filter"
            yield warning("Postfix", text, "Use the milter or after-queue mode instead.")
        if self._has_milter(service) and not self._config.milter.copies_to:
            yield warning(
                "Milter",
                "mail that is spam for only some of its recipients is delayed for all",
                "Add examples/postfix/milter.cf to master.cf, and set milter.copies_to.",
            )


def _check_relaying(service: Service) -> Iterator[Finding]:
    lists = [service.words(f"smtpd_{step}_restrictions") for step in ("relay", "recipient")]
    decisive = [[word for word in words if word in (*_RELAY_GUARDS, "permit")] for words in lists]
    if not any(words and words[0] != "permit" for words in decisive):
        yield fault(
            "Open relay",
            f"{service.name} does not check where mail is going",
            "Put reject_unauth_destination in smtpd_relay_restrictions, before any permit.",
        )
    if any(network.endswith("/0") for network in service.words("mynetworks")):
        text = f"{service.name} relays for the whole Internet"
        yield fault("Open relay", text, "Name only your own hosts in mynetworks.")


def _check_recipients(filtered: Sequence[Service]) -> Iterator[Finding]:
    for service in filtered[:1]:
        if "reject_unverified_recipient" in service.words("smtpd_recipient_restrictions"):
            return
        kinds = {"relay_domains": "relay_recipient_maps", "mydestination": "local_recipient_maps"}
        for domains, maps in kinds.items():
            if service.words(domains) and not service.words(maps):
                yield warning(
                    "Backscatter",
                    f"mail is taken for any name in {domains}, and bounces if no one has it",
                    f"List the users in {maps}.",
                )
