"""The read-only routes, which both listeners serve."""

import msgspec
from flask import Flask, Response, request
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from werkzeug.exceptions import HTTPException, NotFound, ServiceUnavailable

from extender.core.api.naming import gang_key
from extender.protocol.replies import write_error
from extender.server import page
from extender.server.contact import Contact
from extender.server.driver import Driver
from extender.server.forecaster import Forecaster
from extender.server.listing import current_gangs
from extender.server.metrics import Metrics
from extender.server.modes import Modes


def create_app(
    driver: Driver, modes: Modes, metrics: Metrics, forecaster: Forecaster, contact: Contact
) -> Flask:
    app = Flask(__name__, static_folder=None)
    app.register_blueprint(page.blueprint(driver, modes, forecaster, contact))

    @app.get("/healthz")
    def healthz() -> Response:
        return Response("ok\n", mimetype="text/plain")

    @app.get("/readyz")
    def readyz() -> Response:
        if reason := modes.unready():
            raise ServiceUnavailable(reason)
        return Response(f"{driver.engine.mode}\n", mimetype="text/plain")

    @app.get("/metrics")
    def scrape() -> Response:
        return Response(generate_latest(metrics.registry), content_type=CONTENT_TYPE_LATEST)

    @app.get("/gangs")
    def gangs() -> Response:
        forecast = forecaster.fresh()
        require_decisions()
        gangs = current_gangs(driver, forecast)
        require_decisions()  # It may have stood down meanwhile.
        return _json(gangs)

    @app.get("/gangs/<namespace>/<path:name>")
    def gang(namespace: str, name: str) -> Response:
        forecast, now = forecaster.fresh(), driver.now()
        require_decisions()
        key = gang_key(namespace, name)
        explanation = driver.engine.view.explain(key, now)
        if explanation is None:
            raise NotFound(f"gang {key} has neither pods nor a PodGroup")
        return _json(forecast.added_to(explanation, now))

    @app.get("/queues")
    def queues() -> Response:
        require_decisions()
        return _json(driver.engine.view.queues(driver.now()))

    def require_decisions() -> None:
        """An extender that does not act has no queue, and must not say that nobody waits."""
        if reason := modes.inactive():
            raise ServiceUnavailable(reason)

    @app.errorhandler(HTTPException)
    def as_json(error: HTTPException) -> Response:
        unrouted = error is request.routing_exception
        cause = f"no route for {request.method} {request.path}" if unrouted else error.description
        body = write_error(cause or error.name)
        return Response(body, error.code, error.get_headers(), content_type="application/json")

    return app


def _json(view: object) -> Response:
    return Response(msgspec.json.encode(view), content_type="application/json")
