"""Puts the parts together, in the worker, once gevent has patched the standard library."""

import functools
import logging
from collections.abc import Iterable, Iterator
from typing import Any
from wsgiref.types import StartResponse, WSGIEnvironment

from prometheus_client import disable_created_metrics
from prometheus_client.core import Metric

from extender.core.api.events import Mode
from extender.core.engine import Engine
from extender.kube.client import Client
from extender.kube.errors import SetupError
from extender.kube.install import Install
from extender.kube.lease import read_lease
from extender.kube.resources import WATCHED
from extender.kube.writes import Writes
from extender.recording.errors import RecordingError
from extender.recording.recorder import Recorder
from extender.server import probes, queue_metrics
from extender.server.contact import Contact
from extender.server.driver import Driver
from extender.server.fence import Fence
from extender.server.forecaster import Forecaster
from extender.server.informers import Informers
from extender.server.leader import Leader
from extender.server.metrics import Metrics, gauge, gauges, in_units, total
from extender.server.modes import Modes
from extender.server.options import Address, Options, StartError
from extender.server.status import create_app
from extender.server.tasks import Tasks
from extender.server.verbs import Verbs

log = logging.getLogger(__name__)

SETUP_ERRORS = (StartError, SetupError, RecordingError)
"""What the operator has to mend: a restart would not help."""
_ANSWER_SECONDS = 3


class Service:
    def __init__(self, options: Options, verbs_at: tuple[Any, ...]) -> None:
        """`verbs_at` is the name of the one socket on which the verbs are served."""
        self.tasks = Tasks(SETUP_ERRORS)
        self._options = options
        self._verbs_at = Address(*verbs_at[:2])
        self._client = Client.connect(options.kubeconfig)
        self._engine = Engine(options.settings, on_error=_log_contained)
        self._recorder = None
        if wanted := options.recording:
            self._recorder = Recorder(
                wanted.path, self._engine, part_bytes=wanted.part_bytes, parts=wanted.parts
            )
        disable_created_metrics()  # type: ignore[no-untyped-call]
        self._metrics = metrics = Metrics()
        metrics.watch(self._readings)
        writes = Writes(self._client)
        self._leader = Leader(options.following) if options.following else None
        fence = Fence(self._leader.objection) if self._leader else None
        self._driver = Driver(self._engine, self.tasks, writes, metrics, self._recorder, fence)
        self._informers = Informers(
            self._client, self._driver, options.page_size, options.stale_after
        )
        self._modes = Modes(self._driver, self._informers, self._leader, options.stale_after)
        self._forecaster = Forecaster(self._driver)
        ask = functools.partial(self._client.read, "/version", dict, _ANSWER_SECONDS)
        self._contact = Contact(ask, self._driver.now)
        self._read_only = create_app(
            self._driver, self._modes, metrics, self._forecaster, self._contact
        )
        if port := options.scheduler_port:
            routes = probes.blueprint(port, self._client.credentials, self._obstruction)
            self._read_only.register_blueprint(routes)
        self.verbs = Verbs(self._driver, metrics, self._read_only)

    def application(self, environ: WSGIEnvironment, respond: StartResponse) -> Iterable[bytes]:
        # gunicorn takes these two from the listening socket, never from a header.
        listener = Address(environ["SERVER_NAME"], int(environ["SERVER_PORT"]))
        return (self.verbs if listener == self._verbs_at else self._read_only)(environ, respond)

    def start(self) -> None:
        self.tasks.spawn(self._informers.run, self.tasks)
        self.tasks.spawn(self._driver.keep_time)
        self.tasks.spawn(self._forecaster.run)
        self.tasks.spawn(self._contact.run)
        if self._leader and (lease := self._options.following):
            read = functools.partial(read_lease, self._client, lease.namespace, lease.name)
            self.tasks.spawn(self._leader.follow, read)
        url = f"{'https' if self._options.tls else 'http'}://{self._verbs_at}"
        largest = self._engine.settings.max_parked
        self.tasks.spawn(self._modes.run, f"serving at {url} for up to {largest} parked binds")

    def stop(self, grace: float) -> None:
        if not self.tasks.failure:
            log.info("stopping")
        if unfinished := self._driver.stop(grace):
            log.error("%d released binds were not finished within %g s", unfinished, grace)
        if self._recorder:
            self._recorder.close()

    def _obstruction(self) -> str:
        """With nobody to take over, a restart would only have kube-scheduler read all again."""
        cause, ours = self._modes.obstruction(), self._options.following
        if cause and ours and Install(self._client, ours.namespace).lacks_a_standby(ours.identity):
            return ""
        return cause

    def _readings(self) -> Iterator[Metric]:
        engine = self._engine
        modes = {mode.value: mode is engine.mode for mode in Mode}
        yield gauges("mode", "1 for the mode that the extender is in.", "mode", modes)
        states = {state.value: count for state, count in engine.view.count_by_state().items()}
        yield gauges("gangs", "Gangs in each state; none on a standby.", "state", states)
        oldest = engine.view.oldest_wait(self._driver.now())
        yield gauge("oldest_wait_seconds", "The longest that a gang has been waiting now.", oldest)
        idle = {name: in_units(name, n) for name, n in engine.view.held_idle().items()}
        yield gauges("held_idle", "Room that is reserved and that no pod uses.", "resource", idle)
        sizes = {each.counted_as or each.plural: engine.view.count(each.kind) for each in WATCHED}
        yield gauges("cache_objects", "Objects in the cache.", "resource", sizes)
        age = self._informers.age()
        yield gauge("cache_age_seconds", "How long the cache may have missed changes.", age)
        yield gauge("parked_binds", "Bind calls that are open.", len(self._driver.parked))
        if recorder := self._recorder:
            yield total("recording_gaps", "Gaps in the recording.", recorder.gaps)
            yield total("recording_dropped_events", "Events lost in gaps.", recorder.dropped)
        if not self._modes.inactive():
            queues = engine.view.queues(self._driver.now())
            yield from queue_metrics.readings(queues, self._metrics.reclaimed)


def _log_contained(error: Exception) -> None:
    log.error("an unexpected error about one gang or pod; the others go on", exc_info=error)
