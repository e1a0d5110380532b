"""The read-only routes, which both listeners serve."""

from flask import Flask, Response, request
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from werkzeug.exceptions import HTTPException, ServiceUnavailable

from extender.server.driver import Driver
from extender.server.metrics import Metrics
from extender.server.modes import Modes
from extender.server.wire import write_error


def create_app(driver: Driver, modes: Modes, metrics: Metrics) -> Flask:
    app = Flask(__name__, static_folder=None)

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

    @app.errorhandler(HTTPException)
    def as_json(error: HTTPException) -> Response:
        unrouted = error is request.routing_exception
        cause = f"no route for {request.method} {request.path}" if unrouted else error.description
        body = write_error(cause or error.name)
        return Response(body, error.code, error.get_headers(), content_type="application/json")

    return app
