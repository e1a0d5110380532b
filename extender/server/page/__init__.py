"""The page at /: the teams' queues, the gangs, and each node's room.

It is one file that needs nothing else, and polls its own address with `?data`. So it works under
any proxy's prefix, and what it reads is its own affair, not a route for others to rely on.
"""

import base64
import gzip
import hashlib
import math
from importlib.resources import files

import msgspec
from flask import Blueprint, Response, request
from gevent.lock import Semaphore

from extender.core.api.events import Mode
from extender.server.contact import Contact
from extender.server.driver import Driver
from extender.server.forecaster import Forecaster
from extender.server.listing import current_gangs
from extender.server.modes import Modes
from extender.server.tasks import pause

_SCRIPTS = ("words.js", "queues.js", "gangs.js", "squares.js", "nodes.js", "page.js")
_SHARED_FOR = 2.0
_SHARE = 0.2
"""Of the time, at most, goes into making the data."""


def blueprint(driver: Driver, modes: Modes, forecaster: Forecaster, contact: Contact) -> Blueprint:
    page, data = Blueprint("page", __name__), _Data(driver, modes, forecaster, contact)
    style, script = _read("page.css"), _read(*_SCRIPTS)
    html = _read("page.html").format(style=style, script=script)
    headers = {
        "Content-Security-Policy": (
            f"default-src 'none'; style-src {_hash(style)}; script-src {_hash(script)}; "
            "connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; "
            "frame-ancestors 'none'; require-trusted-types-for 'script'"
        ),
        "X-Content-Type-Options": "nosniff",
        "Cache-Control": "no-store",
    }

    @page.get("/")
    def show() -> Response:
        if "data" not in request.args:
            return Response(html, headers=headers, mimetype="text/html")
        plain, packed = data.latest()
        reply = Response(plain, headers=headers, mimetype="application/json")
        if request.accept_encodings["gzip"]:
            reply.data, reply.content_encoding = packed, "gzip"
        return reply

    return page


class _Data:
    """Filter calls wait while this is made, so it is made in steps, and once for all viewers."""

    def __init__(
        self, driver: Driver, modes: Modes, forecaster: Forecaster, contact: Contact
    ) -> None:
        self._driver = driver
        self._modes = modes
        self._forecaster = forecaster
        self._contact = contact
        self._making = Semaphore()
        self._good_until = -math.inf
        self._made_in: object = None
        self._bodies = b"", b""

    def latest(self) -> tuple[bytes, bytes]:
        """JSON, plain and gzipped."""
        with self._making:
            began, lost = self._driver.now(), self._contact.trouble()
            situation = self._driver.engine.mode, bool(lost)
            if began >= self._good_until or situation != self._made_in:
                plain = self._make(lost)
                pause()
                self._bodies = plain, gzip.compress(plain, compresslevel=1)
                took = self._driver.now() - began
                self._good_until = began + max(took + _SHARED_FOR, took / _SHARE)
                self._made_in = situation
            return self._bodies

    def _make(self, lost: str) -> bytes:
        engine, inactive = self._driver.engine, self._modes.inactive()
        mode = engine.mode
        notice = "; ".join(filter(None, (lost, inactive or self._modes.unready())))
        gangs = None if inactive else current_gangs(self._driver, self._forecaster.latest())
        pause()
        queues = None if inactive else engine.view.queues(self._driver.now())
        pause()
        nodes = None if mode is Mode.SYNCING else engine.view.nodes()
        parts = {"queues": queues, "gangs": gangs, "nodes": nodes}
        return msgspec.json.encode({"mode": "cut off" if lost else mode, "notice": notice, **parts})


def _read(*names: str) -> str:
    return "\n".join(files(__name__).joinpath(name).read_text("utf-8") for name in names)


def _hash(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
