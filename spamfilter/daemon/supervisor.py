"""The main process: starts and replaces workers, follows the database, and acts on signals."""

import gc
import logging
import signal
import socket
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress

from spamfilter.config import Config
from spamfilter.daemon import systemd
from spamfilter.daemon.children import give_back_memory
from spamfilter.daemon.copier import Copier
from spamfilter.daemon.departures import note_gap
from spamfilter.daemon.extractor import Extractor
from spamfilter.daemon.listener import Listeners, describe_ways_in
from spamfilter.daemon.live import LiveFilter, WentBack, open_last_good
from spamfilter.daemon.logs import start_logging
from spamfilter.daemon.meters import Meters
from spamfilter.daemon.recaller import Recaller
from spamfilter.daemon.web import WebServer, check_certificate
from spamfilter.daemon.worker import Worker, WorkerContext
from spamfilter.daemon.writer import Writer
from spamfilter.errors import DatabaseFault, UserError, printable
from spamfilter.mail.attachments.sandbox import sandbox_for
from spamfilter.sender.rates import Rates
from spamfilter.smtp.sending import open_hop
from spamfilter.store.backup.backups import upgrade
from spamfilter.store.damage import DamagedLessons
from spamfilter.store.database import Store, check_exists
from spamfilter.store.models import DamagedModel
from spamfilter.util.deadlines import Deadlines

POLL_SECONDS = 0.1
# Keeps a worker that dies at once from being restarted in a tight loop.
MIN_WORKER_SECONDS = 1.0
# A server that hangs must not keep this process from its workers, or from systemd's watchdog.
MAX_FOLLOWING_SECONDS = 30.0
RETRY_SECONDS = 0.5
MAX_RELOAD_SECONDS = 900.0  # as the unit's TimeoutStartSec, since either may rebuild the model
MENDING_SECONDS = 60.0  # between tries to mend damage, each of which goes over all lessons

log = logging.getLogger(__name__)


class Supervisor:
    def __init__(self, load_config: Callable[[], Config]) -> None:
        self._load_config = load_config
        self._wants_reload = False
        self._wants_stop = False
        self._workers: list[Worker] = []
        self._retiring: list[Worker] = []
        self._web: WebServer | None = None
        self._retiring_web: list[WebServer] = []
        self._meters = Meters()
        self._rates = Rates()
        self._departures = Deadlines()
        self._database_fault = ""
        self._follows_from = 0.0
        self._hostname = socket.gethostname()
        self._watchdog = systemd.Watchdog()
        self._listeners = Listeners()
        self._writer = Writer()
        self._copier = Copier()
        self._extractor = Extractor()
        self._recaller = Recaller()
        self._live: LiveFilter

    def run(self) -> None:
        signal.signal(signal.SIGHUP, self._on_signal)
        signal.signal(signal.SIGTERM, self._on_signal)
        signal.signal(signal.SIGINT, self._on_signal)
        signal.signal(signal.SIGALRM, _give_up)
        config = self._load_config()
        start_logging(config.log.format)
        self._live = self._load(config, may_create=True, is_gradual=True)
        self._listeners.change_to(self._live.config)
        note_gap(self._departures, None, config)
        try:
            self._start_workers()
            self._announce("ready")
            while not self._wants_stop:
                if self._wants_reload:
                    self._reload()
                self._follow_database()
                if self._live.has_new_ensemble:
                    self._retire_workers()
                    self._start_workers()
                self._tend_workers()
                self._tend_web()
                self._copier.tend(self._live, self._listeners.by_way.values())
                self._extractor.tend(self._live, self._listeners.by_way.values())
                self._recaller.tend(self._live, self._listeners.by_way.values())
                is_reading = self._live.unread.names and time.monotonic() > self._follows_from
                self._tend_writer(for_seconds=0 if is_reading else POLL_SECONDS)
        finally:
            self._stop()

    def _on_signal(self, number: int, _frame: object) -> None:
        if number == signal.SIGHUP:
            self._wants_reload = True
        else:
            self._wants_stop = True

    def _load(self, config: Config, *, may_create: bool, is_gradual: bool = False) -> LiveFilter:
        """A reload need not be gradual, since the old workers go on meanwhile."""
        try:
            live = _from_database(config, may_create, is_gradual)
        except DatabaseFault as fault:
            with closing(open_last_good(config, fault)) as last_good:
                log.warning("starting from the last good state: %s", fault)
                live = LiveFilter(config, Store(config.database, key=last_good.key), last_good)
            self._database_fault = str(fault)
        if (proxy := live.config.proxy).enabled:
            open_hop(proxy.next_hop, self._hostname, proxy.next_hop_timeout).prepare()
        check_certificate(live.config.web)
        return live

    def _reload(self) -> None:
        """New workers take over with the new settings, while the old ones finish their mail."""
        self._wants_reload = False
        systemd.notify("RELOADING=1")
        self._extractor.stop()  # it works for the model of the old settings
        try:
            with self._watchdog.fed_for(MAX_RELOAD_SECONDS):
                config = self._load_config()
                live = self._load(config, may_create=config.database != self._live.config.database)
            self._listeners.change_to(live.config)
        except Exception as error:  # whatever it is, mail must go on
            cause = printable(str(error))
            is_ours = not isinstance(error, UserError)
            log.error("not reloaded, the old settings stay: %s", cause, exc_info=is_ours)
            systemd.notify(f"READY=1\nSTATUS=Not reloaded: {cause}")
            return
        self._retire_workers()
        self._writer.retire()
        sandbox_for.cache_clear()  # a new one finds what has been installed since, such as OCR
        note_gap(self._departures, self._live.config, live.config)
        self._live, self._follows_from = live, 0.0
        start_logging(live.config.log.format)
        self._start_workers()
        self._announce("reloaded")

    def _announce(self, state: str) -> None:
        config, rules = self._live.config, self._live.untaught.rules.rules
        status = f"listening on {describe_ways_in(config)}"
        status += ", observing only" if config.observe else ""
        status += f", workers: {config.workers}, rules: {len(rules)}"
        log.info("%s: %s", state, status)
        systemd.notify(f"READY=1\nSTATUS={status}")

    def _follow_database(self) -> None:
        if time.monotonic() < self._follows_from:
            return
        try:
            with _within(MAX_FOLLOWING_SECONDS):
                self._live.follow()
                self._recaller.look(self._live)
        except WentBack:
            log.warning("the database has gone back in time; reading it afresh")
            note_gap(self._departures, None, self._live.config)
            self._wants_reload, self._follows_from = True, time.monotonic() + RETRY_SECONDS
        except (DamagedModel, DamagedLessons) as error:
            log.error("%s; reloading", error)
            self._wants_reload, self._follows_from = True, time.monotonic() + MENDING_SECONDS
        except Exception as error:
            self._follows_from = time.monotonic() + RETRY_SECONDS
            if str(error) != self._database_fault:
                log.warning("filtering with what is in memory: %s", error)
            self._database_fault = str(error)
        else:
            if self._database_fault:
                log.info("the database can be read again")
            self._database_fault = ""

    def _tend_workers(self) -> None:
        self._watchdog.feed()
        for worker in (*self._workers, *self._retiring):
            if not worker.process.is_alive():
                worker.meter.stop()
            elif worker.meter.is_silent:
                log.error("worker %s is stuck; killing it", worker.process.pid)
                worker.process.kill()
        self._retiring = [worker for worker in self._retiring if worker.meter.is_beating]
        for worker in list(self._workers):
            process = worker.process
            if not process.is_alive() and time.monotonic() > worker.started + MIN_WORKER_SECONDS:
                log.error("worker %s ended with status %s", process.pid, process.exitcode)
                self._workers.remove(worker)
                self._start_workers()

    def _tend_web(self) -> None:
        self._retiring_web = [server for server in self._retiring_web if server.process.is_alive()]
        web = self._web
        if (
            web
            and not web.process.is_alive()
            and time.monotonic() > web.started + MIN_WORKER_SECONDS
        ):
            log.error("the web server ended with status %s", web.process.exitcode)
            self._web = None
        if self._lacks_web and not self._wants_stop:
            self._start_workers()

    @property
    def _lacks_web(self) -> bool:
        """It judges mail for any user, and so waits until all have been read."""
        return bool(self._live.config.web.listen) and not (self._web or self._live.unread.names)

    def _tend_writer(self, for_seconds: float) -> None:
        if self._writer.is_needed(for_seconds):
            self._live.store.close()
            self._writer.start(self._live.untaught, self._listeners.by_way.values())

    def _start_workers(self) -> None:
        self._live.prepare_to_fork()
        self._live.has_new_ensemble = False
        # Collecting in a worker would write to, and so copy, the pages that it shares.
        gc.unfreeze()
        gc.collect()
        gc.freeze()
        give_back_memory()
        context = WorkerContext(
            self._live,
            self._listeners.by_way,
            self._writer.inbox,
            self._hostname,
            self._rates,
            self._departures,
        )
        while len(self._workers) < self._live.config.workers:
            taken = [worker.meter for worker in (*self._workers, *self._retiring)]
            self._workers.append(Worker(context, self._meters.take(taken)))
        if self._lacks_web:
            self._web = WebServer(context, self._meters)

    def _retire_workers(self) -> None:
        for worker in self._workers:
            worker.process.terminate()
        self._retiring += self._workers
        self._workers = []
        if self._web:
            self._web.process.terminate()
            self._retiring_web.append(self._web)
            self._web = None

    def _stop(self) -> None:
        self._wants_stop = True  # also after a fault
        systemd.notify("STOPPING=1")
        log.info("stopping, once the messages in flight are done")
        self._listeners.close()
        self._extractor.stop()
        self._recaller.stop()
        self._retire_workers()
        while self._retiring or self._retiring_web:
            self._tend_writer(for_seconds=POLL_SECONDS / 4)
            self._tend_workers()
            self._tend_web()
        self._writer.stop()
        self._copier.stop(self._live)
        log.info("stopped")


def _from_database(config: Config, may_create: bool, is_gradual: bool) -> LiveFilter:
    if done := upgrade(config):
        log.info("upgraded the database from format %s; its backup is %s", *done)
    if not may_create:
        check_exists(config.database)
    with suppress(OSError):
        if not config.database_file:
            config.backups.mkdir(mode=0o711, exist_ok=True)  # for this host's own files
    with closing(Store(config.database)) as store:  # which connects again when it is next used
        return LiveFilter(config, store, is_gradual=is_gradual)


@contextmanager
def _within(seconds: float) -> Iterator[None]:
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    except Exception as error:
        if signal.getitimer(signal.ITIMER_REAL)[0]:
            raise
        # The driver's own error, on being interrupted, would not say so.
        raise TimeoutError("the database does not answer") from error
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


def _give_up(_number: int, _frame: object) -> None:
    raise TimeoutError
