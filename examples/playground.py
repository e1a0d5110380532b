"""`make playground`: a real control plane with made-up GPU nodes, for docs/tutorial.md."""

import shlex
import shutil
import signal
import sys
import sysconfig
import time
from contextlib import suppress
from http.client import HTTPException
from pathlib import Path
from typing import NoReturn

from testbed import crds
from testbed.api import ApiError, address
from testbed.objects import Json, nodes
from testbed.programs import Unavailable, find
from testbed.rig import Rig

SCHEDULER = "gang-scheduler"
GPUS = 8
NODES = nodes(4, gpus=GPUS)
# The programs have sessions of their own, and would outlive even a closed terminal.
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class Broken(Exception):
    """A program of the playground is missing, or has ended."""


def main() -> NoReturn:
    for each in STOP_SIGNALS:
        signal.signal(each, _stop)
    programs = find()
    tools = {"kubectl": programs["kubectl"], "gang-extender": _installed("gang-extender")}
    print("Starting a Kubernetes control plane and the extender on loopback.", flush=True)
    with Rig(programs=programs) as rig:
        _start(rig)
        print(
            f"\nReady: {len(NODES)} nodes with {GPUS} GPUs each. In a second terminal, run:\n\n"
            f"{_export_line(rig, tools)}\n\n"
            f"The status page is at {rig.url}/\n"
            "Follow docs/tutorial.md. Ctrl-C stops the playground and deletes its cluster.",
            flush=True,
        )
        _keep_going(rig)


def _stop(*_: object) -> NoReturn:
    for each in STOP_SIGNALS:
        signal.signal(each, signal.SIG_IGN)  # A second Ctrl-C must not cut the clean-up short.
    sys.exit()


def _installed(script: str) -> str:
    found = shutil.which(script, path=sysconfig.get_path("scripts"))
    if found is None:
        raise Broken(f"{script} is not installed for {sys.executable}; run `make playground`")
    return found


def _start(rig: Rig) -> None:
    rig.install_crd(crds.PLUGINS)
    rig.install_crd(crds.GANG_QUEUE)
    rig.start_controller_manager("job", "garbagecollector")
    profile = ("--scheduler-name", SCHEDULER)
    rig.spawn_extender(*profile, "--direct-bind")  # as in the manifests
    rig.start_configured_scheduler(*profile)
    rig.wait_for_extender()
    rig.wait_for_scheduler(SCHEDULER)
    rig.create(*NODES)


def _export_line(rig: Rig, tools: dict[str, str]) -> str:
    """The tools get a folder of their own, so that PATH gains nothing else."""
    folder = rig.dir / "bin"
    folder.mkdir()
    for name, program in tools.items():
        (folder / name).symlink_to(Path(program).absolute())
    values = {
        "KUBECONFIG": rig.kubeconfig,
        "KUBECACHEDIR": rig.dir / "cache",
        "GANG_EXTENDER_URL": rig.url,
    }
    others = " ".join(f"{name}={shlex.quote(str(value))}" for name, value in values.items())
    return f'export PATH={shlex.quote(str(folder))}:"$PATH" {others}'


def _keep_going(rig: Rig) -> NoReturn:
    while True:
        for name, process in rig.running.items():
            if process.poll() is not None:
                raise Broken(f"{name} has ended. Its log ends with:\n{rig.log_tail(name, 10)}")
        # What fails is tried again in the next round, unless the API server has ended.
        with suppress(OSError, HTTPException):
            for pod in rig.items("/api/v1/pods"):
                if "deletionTimestamp" in pod["metadata"]:
                    _end(rig, {"apiVersion": "v1", "kind": "Pod", **pod})
        time.sleep(0.3)


def _end(rig: Rig, pod: Json) -> None:
    """What a kubelet does for a terminating pod. A Job lets go of it only once it has ended."""
    # A controller may have made another pod of this name since the list.
    same = {"uid": pod["metadata"]["uid"]}
    with suppress(ApiError):
        if pod["status"]["phase"] not in ("Succeeded", "Failed"):
            rig.patch(pod, {"metadata": same, "status": {"phase": "Failed"}})
        rig.call("DELETE", address(pod), {"gracePeriodSeconds": 0, "preconditions": same})


if __name__ == "__main__":
    try:
        main()
    except (Unavailable, Broken) as error:
        sys.exit(f"The playground cannot run: {error}")
