"""The read-only routes over a real engine whose clock a test controls.

`python -m tests.server.staged docs/status-page.png` takes the manual's picture of the page.
"""

import random
import sys
import threading
from contextlib import contextmanager
from pathlib import Path
from socketserver import ThreadingMixIn
from types import SimpleNamespace
from wsgiref.simple_server import WSGIRequestHandler, WSGIServer, make_server

from msgspec.structs import replace
from werkzeug.exceptions import NotFound
from werkzeug.middleware.dispatcher import DispatcherMiddleware

from extender.core.forecast import forecast
from extender.server.metrics import Metrics
from extender.server.modes import Modes
from extender.server.status import create_app
from tests import browser
from tests.core.given import gang, given, group, members, node
from tests.server.teams import queue
from tests.server.timed import HOUR, lasting

PREFIX = "/api/v1/namespaces/gang-extender/pods/scheduler:8889/proxy"


class _Server(ThreadingMixIn, WSGIServer):
    """A browser opens connections that it may never use."""

    daemon_threads = True


class _Quiet(WSGIRequestHandler):
    def log_message(self, *_):
        pass


def application(cluster):
    driver = SimpleNamespace(engine=cluster.engine, now=lambda: cluster.now)
    modes = Modes(driver, SimpleNamespace(age=lambda: 0), None, stale_after=60)

    def at_once():
        return forecast(cluster.engine, cluster.now)

    forecaster = SimpleNamespace(fresh=at_once, latest=at_once)
    return create_app(driver, modes, Metrics(), forecaster, SimpleNamespace(trouble=str))


@contextmanager
def staged(cluster):
    """The URL, which has a prefix as under the API server's proxy."""
    app = DispatcherMiddleware(NotFound(), {PREFIX: application(cluster)})
    with make_server("127.0.0.1", 0, app, _Server, _Quiet) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}{PREFIX}/"
        finally:
            server.shutdown()


def busy_afternoon():
    """A made-up cluster of 192 GPU nodes, nearly full, with queues and gangs in most states."""
    draw = random.Random(3)
    fleet = [node(f"gpu-{n:03}", cpu=96, cordoned=n in (57, 58, 141)) for n in range(192)]
    cluster = given(
        fleet,
        queue("research", 768),
        queue("product", 704, namespaces=()),
        queue("speech", 448, parent="product"),
        queue("vision", 128, 320, parent="product"),
        queue("ranking", 128, parent="product"),
        preemption=False,
    )
    spare = [each.name for each in fleet if not each.cordoned]

    def submit(key, size, then=0, **details):
        namespace, name = key.split("/")
        pods = gang(name, size, timeout=600, created=int(cluster.now), cpu=8, **details)
        cluster.put([replace(each, namespace=namespace) for each in pods]).wait(then)

    for key, size, gpus in [
        ("research/pretrain-70b", 48, 8),
        ("vision/detector", 12, 6),
        ("speech/asr-large", 24, 8),
        ("ranking/embeddings", 14, 4),
        ("research/distill", 32, 8),
        ("vision/sweep", 18, 7),
        ("ranking/rerank", 12, 2),
    ]:
        on = [spare.pop(int(draw.random() ** 2 * len(spare))) for _ in range(size)]
        submit(key, size, gpus=gpus, on=on, rare=lasting(draw.randint(2, 9) * HOUR))
    submit("research/pretrain-8b", 32, gpus=8, then=120, rare=lasting(6 * HOUR))
    submit("speech/tts", 30, gpus=8, then=180)
    submit("vision/video-gen", 4, gpus=8, selector={"gpu": "h200"}, then=95)
    submit("ranking/nightly", 26, gpus=4)
    cluster.put(group("etl", 16, "data"), members("etl", 11, namespace="data"))
    return cluster.wait(2)


if __name__ == "__main__":
    with staged(busy_afternoon()) as url, browser.launched(browser.find()) as tab:
        tab.open(url, height=800)
        tab.wait_for("#gangs summary")
        tab.click("#gangs summary")
        tab.wait_for("#gangs dt", "to start it")
        tab.run("scrollTo(0, 0)")
        Path(sys.argv[1]).write_bytes(tab.screenshot())
