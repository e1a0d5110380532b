"""Makes the bundle from a real run: `python -m examples.demo.capture`.

Run it after a change that makes the extender answer the demo's calls differently.
"""

import json
import shutil
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from signal import SIGTERM

from examples.demo.captured import BETWEEN_ENDS, BUNDLE, CALLS, CLUSTER, RECORDING
from examples.demo.scenario import GROUPS, JOBS, NODES, SECOND, WORKERS, arrivals, workers
from testbed import crds
from testbed.rig import Rig


class Tap(ThreadingHTTPServer):
    """Stands between kube-scheduler and the extender, and keeps each call as a line."""

    def __init__(self, rig: Rig) -> None:
        super().__init__(("127.0.0.1", 0), _Forward)
        self.rig = rig
        self.lines: list[str] = []


class _Forward(BaseHTTPRequestHandler):
    server: Tap

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"]))
        call = {"verb": self.path.lstrip("/"), "body": json.loads(body)}
        self.server.lines.append(json.dumps(call, separators=(",", ":")) + "\n")
        status, text = self.server.rig.ask("POST", self.path, body)
        self.send_response(status)
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_: object) -> None:
        pass


def capture(rig: Rig, tap: Tap) -> None:
    objects = [*NODES, *GROUPS, *arrivals()]
    rig.install_crd(crds.PLUGINS)
    rig.create(*objects)
    items = [rig.get(item) for item in objects]
    for item in items:
        del item["metadata"]["managedFields"]  # as kubectl leaves them out
    cluster = {"apiVersion": "v1", "kind": "List", "items": items}
    CLUSTER.write_text(json.dumps(cluster, indent=1) + "\n")

    rig.start_extender()
    config = rig.scheduler_config()
    for extender in config["extenders"]:
        extender["urlPrefix"] = f"http://127.0.0.1:{tap.server_port}"
    for job in JOBS:
        rig.start_scheduler(config)
        rig.expect(job, WORKERS, within=30)
        if job != SECOND:
            for worker in workers(SECOND):
                rig.refused(worker)
        # Calls made while the job is half finished could not be sent again to the same cluster.
        rig.kill("scheduler")
        CALLS[job].write_text("".join(tap.lines))
        tap.lines.clear()
        for worker in workers(job):
            rig.patch(worker, {"status": {"phase": "Succeeded"}})
            time.sleep(BETWEEN_ENDS)
    rig.kill("extender", SIGTERM)
    shutil.copyfile(rig.recordings[0], RECORDING)


if __name__ == "__main__":
    BUNDLE.mkdir(exist_ok=True)
    with Rig(record=True) as rig, Tap(rig) as tap:
        threading.Thread(target=tap.serve_forever, daemon=True).start()
        capture(rig, tap)
