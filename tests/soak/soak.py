"""Plays the job controller, the kubelets and a storage driver, and kills the programs meanwhile.

Only this loop deletes pods, and only after a look, so no overbooking escapes between two looks.
"""

import os
import random
import time
from collections import Counter, deque
from signal import SIGKILL

from testbed import crds
from testbed.claims import allocated_claims, provision
from testbed.waiting import wait_until
from tests.e2e.scraping import metric
from tests.soak.checks import Splits, Violation, check_apart, check_memory, check_room
from tests.soak.workload import EAGER, JOB_LABEL, NODES, STOCK, jobs

AT_ONCE = 24
"""Jobs in the cluster: they ask for about twice its room."""
GANGS_BETWEEN_KILLS = 25
STALL_SECONDS = 90
PODS = "/api/v1/namespaces/default/pods"
VOLUMES = "/api/v1/persistentvolumes"
CONTROLLERS = (
    "persistentvolume-binder",
    "persistentvolumeclaim-protection-controller",
    "resourceclaim-controller",
    "garbage-collector-controller",
)


class Soak:
    def __init__(self, rig, gangs, seed, direct_bind):
        self.rig = rig
        self.gangs = gangs
        self.finished = 0
        self.kills = Counter()
        self.splits = Splits()
        self._flag = "--direct-bind" if direct_bind else "--no-direct-bind"
        self._dice = random.Random(seed)
        self._coming = deque(jobs(gangs, seed))
        self._live = {}
        self._ends = {}
        self._memory = []
        self._began = self._progressed = time.monotonic()

    def run(self):
        rig = self.rig
        rig.install_crd(crds.PLUGINS)
        rig.create(*NODES, *STOCK, EAGER)
        rig.start_controller_manager(*CONTROLLERS)
        rig.start(self._flag)
        for due, victim in self._kills():
            while self.finished < due:
                self._turn()
            self._kill(victim)
        while self._coming or self._live:
            self._turn()
        self._check_nothing_is_left()
        early, late = check_memory(self._memory)
        self._say(f"memory in the extender's last life: {early:.1f} MiB, then {late:.1f} MiB")

    def releases(self):
        """How many were direct, and how many through the barrier, in all lives of the extender."""
        lines = [line for line in self.rig.log("extender").splitlines() if "Released: " in line]
        direct = sum(line.endswith(" directly") for line in lines)
        return direct, len(lines) - direct

    def _kills(self):
        """The extender is spared in the second half, where a leak has time to show."""
        dues = range(GANGS_BETWEEN_KILLS // 2, self.gangs - AT_ONCE, GANGS_BETWEEN_KILLS)
        for index, due in enumerate(dues):
            early = ["extender", "scheduler", "extender", "apiserver"]
            victims = early if due < self.gangs / 2 else ["apiserver", "scheduler", "scheduler"]
            yield due, victims[index % len(victims)]

    def _turn(self):
        self.splits.check(self._look(), time.monotonic())
        self._memory.append(metric(self.rig, "process_resident_memory_bytes") / 2**20)
        self._replace_ended_jobs()
        self._tend_volumes()
        if time.monotonic() > self._progressed + STALL_SECONDS:
            raise Violation(
                f"no job has ended for {STALL_SECONDS} s; left: {', '.join(self._live)}"
            )
        time.sleep(0.15)

    def _look(self):
        """Start the clock of each job that has its minimum; the gangs that are split."""
        pods = self.rig.pods()
        check_room(NODES, pods)
        check_apart(pods)
        bound = Counter(
            p["metadata"]["labels"][JOB_LABEL] for p in pods if p["spec"].get("nodeName")
        )
        for name, count in bound.items():
            if count >= self._live[name].minimum:
                self._ends.setdefault(name, time.monotonic() + self._live[name].seconds)
        return bound.keys() - self._ends.keys()

    def _replace_ended_jobs(self):
        for name in [name for name, end in self._ends.items() if end <= time.monotonic()]:
            job = self._live.pop(name)
            del self._ends[name]
            self.rig.call("DELETE", f"{PODS}?labelSelector={JOB_LABEL}%3D{name}")
            if job.is_gang:
                self.rig.delete(*(each for each in job.objects if each["kind"] != "Pod"))
                self.finished += 1
            self._progressed = time.monotonic()
        while self._coming and len(self._live) < AT_ONCE:
            job = self._coming.popleft()
            self._live[job.name] = job
            self.rig.create(*job.objects)

    def _tend_volumes(self):
        """Local disks are used again, and volumes that were made for a claim go with it."""
        provision(self.rig)
        for volume in self.rig.items(VOLUMES):
            if volume["status"]["phase"] == "Released":
                path = f"{VOLUMES}/{volume['metadata']['name']}"
                if volume["spec"]["storageClassName"] == "local":
                    self.rig.call("PATCH", path, {"spec": {"claimRef": None}})
                else:
                    self.rig.call("PATCH", path, {"metadata": {"finalizers": None}})
                    self.rig.call("DELETE", path)

    def _kill(self, victim):
        rig = self.rig
        self._wait_for_a_release()
        assert rig.kill(victim) == -SIGKILL, f"the {victim} had ended by itself"
        if victim == "apiserver":
            rig.start_apiserver()
        self._look()
        self._replace_ended_jobs()  # The world does not wait.
        if victim == "extender":
            rig.start_extender(self._flag)
            self._memory.clear()
        elif victim == "scheduler":
            rig.start_configured_scheduler()
        self.kills[victim] += 1
        split = self._look()
        self.splits.excuse(split, time.monotonic())
        self._say(f"killed the {victim}" + (f"; gangs split: {len(split)}" if split else ""))

    def _wait_for_a_release(self):
        """A kill does most harm while a gang's bindings are under way."""
        with self.rig.log_path("extender").open() as log:
            for _ in range(10):
                self._look()
                self._replace_ended_jobs()
                log.seek(0, os.SEEK_END)
                if wait_until(lambda: "Released" in log.read(), 0.3, step=0.001):
                    break
        time.sleep(self._dice.uniform(0, 0.01))

    def _check_nothing_is_left(self):
        def left():
            return {
                "pods": metric(self.rig, "gang_extender_cache_objects", resource="pods"),
                "gangs": metric(self.rig, "gang_extender_gangs"),
                "parked binds": metric(self.rig, "gang_extender_parked_binds"),
                "allocated claims": allocated_claims(self.rig),
            }

        if not wait_until(lambda: not any(left().values()), 30):
            raise Violation(f"the cluster is empty, but the extender still holds {left()}")
        if "Traceback" in self.rig.log("extender"):
            raise Violation("the extender's log has a traceback")

    def _say(self, news):
        seconds = time.monotonic() - self._began
        print(f"{seconds:4.0f} s  {self.finished:4}/{self.gangs} gangs  {news}", flush=True)
