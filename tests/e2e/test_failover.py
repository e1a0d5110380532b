"""Two replicas with real leader election: only the leader's extender acts."""

import os
import re
import socket
from signal import SIGCONT, SIGSTOP, SIGTERM

import pytest

from testbed.claims import behind_a_slow_volume, provision
from testbed.objects import nodes, pod_group
from testbed.waiting import wait_until
from tests.e2e.replica import LEASE, install, replica
from tests.e2e.scraping import metric, parks

OURS = {"schedulerName": "gang-scheduler"}
HASTY_ELECTION = (
    "--leader-elect-lease-duration=6s",
    "--leader-elect-renew-deadline=5s",
    "--leader-elect-retry-period=500ms",
)
BID = "^POST .*/leases"


@pytest.fixture
def pair(bare):
    """The leader and the standby."""
    install(bare)
    with replica(bare, "first") as first, replica(bare, "second") as second:
        # Both have this host's name, so each extender needs its scheduler's whole identity.
        # That shows only in a bid for the Lease: hold the bids back until both are known.
        for pod in first, second:
            pod.network.harm(BID, status=503)
            pod.start_scheduler(*HASTY_ELECTION)
        for pod in first, second:
            pod.start_extender(f"--lease-identity={identity(pod)}")
        for pod, mode in (first, "active"), (second, "standby"):
            pod.network.mend()
            pod.becomes(mode)
        yield first, second


def identity(pod):
    assert wait_until(lambda: pod.network.seen(BID), 30)
    bid = pod.network.seen(BID)[0].body.decode(errors="replace")
    return re.search(re.escape(socket.gethostname()) + r"_[0-9a-f-]{36}", bid)[0]


def crashes(pod):
    pod.cluster.kill(pod.scheduler)
    pod.cluster.kill(pod.extender)


def is_deleted(pod):
    pod.cluster.running[pod.scheduler].terminate()
    assert pod.cluster.kill(pod.extender, SIGTERM) == 0


def is_cut_off(pod):
    pod.network.cut()


def hangs(pod):
    """The hard case: its bind calls stay open, and its extender can still reach the API server."""
    pod.cluster.running[pod.scheduler].send_signal(SIGSTOP)


def is_probed(pod):
    """The first restart comes at once, and may win the Lease back. The next is 10 s away."""
    pod.stop_scheduler_unless_live(patience=6.5)  # As in the Deployment, beyond the Lease's.
    if pod.scheduler not in pod.cluster.running:
        pod.start_scheduler(*HASTY_ELECTION)
    pod.stop_scheduler_unless_live(patience=1)


def loses_its_extender(pod):
    pod.cluster.kill(pod.extender)
    is_probed(pod)


def has_its_extender_hang(pod):
    os.killpg(pod.cluster.running[pod.extender].pid, SIGSTOP)
    is_probed(pod)


@pytest.mark.parametrize(
    "fate", [crashes, is_deleted, is_cut_off, hangs, loses_its_extender, has_its_extender_hang]
)
def test_gang_with_members_parked_starts_whole_after_the_leader(fate, bare, pair):
    leader, standby = pair
    bare.create(*nodes(3), pod_group("train", 3, scheduleTimeoutSeconds=600))
    bare.create(*behind_a_slow_volume("train", 3, gpus=8, **OURS))
    parks(leader, 2)
    assert wait_until(
        lambda: metric(standby, "gang_extender_cache_objects", resource="pods") == 3, 5
    )
    assert wait_until(leader.writes, 5)
    assert standby.writes() == []
    assert leader.passes("livenessProbe") and standby.passes("livenessProbe")

    fate(leader)
    standby.becomes("active")
    assert bare.get(LEASE)["spec"]["holderIdentity"] == identity(standby)
    if fate in (is_cut_off, hangs):
        leader.becomes("standby", within=0)
        parks(leader, 0)
    written = leader.writes()
    parks(standby, 2)
    bare.expect("train", 0)

    leader.network.mend()
    if fate is hangs:
        bare.running[leader.scheduler].send_signal(SIGCONT)
    if fate is has_its_extender_hang:
        os.killpg(bare.running[leader.extender].pid, SIGCONT)
        leader.becomes("standby")
    provision(bare)
    bare.expect("train", 3, within=30)
    assert len(set(bare.placed("train").values())) == 3
    assert sum(line.endswith("/binding") for line in standby.writes()) == 3
    assert leader.writes() == written
