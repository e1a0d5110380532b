"""The life of the `serve` process: its start, its modes, its faults and its end."""

import json
import os
import signal
import sys
import threading
import time
from contextlib import contextmanager
from datetime import UTC, datetime

import pytest

from testbed.objects import members, pod, pod_group
from testbed.rig import COMMAND, run
from tests.server.scripted import answer, stored

BOUND = (200, {"Error": ""})
FOLLOWING = ("--follow-lease", "kube-system/gangs", "--lease-identity", "here")
SHORT_LEASE = 4


def gang(extender, name="train", size=2):
    pods = members(name, size, gpus=1)
    extender.api.add(pod_group(name, size), *pods)
    return pods


def park(extender, member):
    before = extender.metric("parked_binds")
    link = extender.bind(member)
    extender.wait_for(lambda: extender.metric("parked_binds") == before + 1)
    return link


def elect(extender, host, seconds=60):
    now = datetime.now(UTC).isoformat()
    holder = {"holderIdentity": f"{host}_1f2e", "renewTime": now, "leaseDurationSeconds": seconds}
    extender.api.lease = holder


def test_before_the_first_sync_only_calls_that_need_the_cache_wait(extender):
    extender.api.listing.clear()
    extender.spawn()
    extender.wait_for(lambda: extender.get("/healthz")[0] == 200)
    status, reply = extender.get("/readyz")
    assert (status, "not synced" in reply["Error"]) == (503, True)

    ours = {"Pod": stored(pod("solo")), "NodeNames": ["node-0"]}
    began, waiting = time.monotonic(), extender.send("filter", ours)
    assert extender.filter(pod("foreign", schedulerName="other"))["NodeNames"]
    assert extender.call("prioritize", ours) == [{"Host": "node-0", "Score": 0}]
    assert answer(waiting)[1]["Error"]
    assert time.monotonic() - began > 0.9

    waiting = extender.send("filter", ours)
    extender.api.listing.set()
    assert answer(waiting) == (200, {"NodeNames": ["node-0"]})


def test_gang_is_bound_whole_through_a_failed_binding_and_its_recording_replays(extender, tmp_path):
    first, last = gang(extender)
    extender.api.binding_statuses = [500]
    extender.start("--record", tmp_path / "run.jsonl", "--log-format", "json")
    parked = park(extender, first)
    assert extender.api.bindings() == []
    assert (answer(extender.bind(last)), answer(parked)) == (BOUND, BOUND)
    assert len(extender.api.bindings()) == 3
    assert extender.metric("gang_wait_seconds_count") == 1
    assert extender.metric('releases_total{binding="barrier"}') == 1
    assert extender.metric('releases_total{binding="direct"}') == 0
    assert extender.metric("recording_gaps_total") == 0

    extender.process.terminate()
    assert extender.process.wait(10) == 0
    steps = [(e.get("gang"), e.get("step")) for e in map(json.loads, extender.log().splitlines())]
    assert ("default/train", "Released") in steps
    replayed = json.loads(run("replay", "--json", tmp_path / "run.jsonl").stdout)
    assert (replayed["calls"], replayed["differences"]) == (4, [])


def test_closed_connection_gives_the_plan_up_at_once(extender):
    first, second, _ = gang(extender, size=3)
    extender.start()
    staying = park(extender, first)
    park(extender, second).close()
    assert answer(staying)[1]["Error"]
    assert extender.api.bindings() == []


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_signal_fails_parked_binds_and_finishes_released_ones(extender, number):
    released, (waiting, _) = gang(extender, "released"), gang(extender, "waiting")
    extender.start()
    extender.api.binding.clear()
    parked, *binding = (park(extender, member) for member in (waiting, *released))
    extender.wait_for(lambda: len(extender.api.bindings()) == 2)
    idle = extender.connect()
    idle.connect()

    os.killpg(extender.process.pid, number)
    assert answer(parked)[1]["Error"]
    extender.api.binding.set()
    assert [answer(link) for link in binding] == [BOUND, BOUND]
    assert extender.process.wait(10) == 0
    idle.close()


def test_worker_does_not_outlive_a_killed_master_and_no_signal_adds_another(extender):
    first, _ = gang(extender)
    extender.start()
    parked = park(extender, first)
    for number in signal.SIGHUP, signal.SIGTTIN, signal.SIGUSR2:
        extender.process.send_signal(number)
    time.sleep(0.5)
    assert extender.metric("parked_binds") == 1
    extender.process.kill()
    assert answer(parked)[1]["Error"]
    with pytest.raises(ConnectionError):
        extender.get("/healthz")


FRAGILE = """
from extender.cli import main
from extender.core.engine import Engine
handle = Engine.handle
def fragile(self, event, now):
    assert "poison" not in repr(event), "a bug"
    return handle(self, event, now)
Engine.handle = fragile
main()
"""


def test_bug_in_the_engine_is_logged_and_a_new_worker_rebuilds_the_state(extender):
    first, _ = gang(extender)
    extender.start(command=(sys.executable, "-c", FRAGILE))
    parked = park(extender, first)
    status, _ = answer(extender.send("filter", {"Pod": stored(pod("poison")), "NodeNames": []}))
    assert status == 500
    assert "restarting" in answer(parked)[1]["Error"]
    extender.wait_for(lambda: extender.log().count("serving at") == 2)
    assert extender.filter(first)["NodeNames"]
    assert extender.log().count("AssertionError: a bug") == 1


def test_event_that_crashes_the_engine_is_on_the_disk_before_the_worker_ends(extender, tmp_path):
    # With the writer's own flush put off, only the worker's ending can have written the file.
    script = "from extender.recording import writer\nwriter.FLUSH_SECONDS = 3600" + FRAGILE
    command, path = (sys.executable, "-c", script), tmp_path / "run.jsonl"
    extender.start("--record", path, command=command)
    answer(extender.send("filter", {"Pod": stored(pod("poison")), "NodeNames": []}))
    extender.wait_for(lambda: extender.log().count("serving at") == 2)
    [crash] = json.loads(run("replay", "--json", path).stdout)["crashes"]
    assert (crash["pod"], crash["recorded"]) == ("default/poison", "AssertionError: a bug")


def test_worker_that_keeps_failing_is_not_restarted_for_ever(extender):
    extender.api.add(pod("poison"))
    extender.spawn(command=(sys.executable, "-c", FRAGILE))
    assert extender.process.wait(90) == 1
    assert "giving up" in extender.log().splitlines()[-1]


def test_only_the_extender_beside_the_leading_scheduler_acts(extender):
    first, _ = gang(extender)
    elect(extender, "there")
    extender.start(*FOLLOWING)
    assert extender.get("/readyz") == (200, "standby\n")
    assert "held by there_1f2e" in extender.get("/gangs")[1]["Error"]
    assert extender.filter(first)["Error"]
    time.sleep(0.6)
    assert extender.api.writes == []

    elect(extender, "here")
    extender.wait_for(lambda: extender.metric('mode{mode="active"}'))
    parked = park(extender, first)
    elect(extender, "there")
    assert answer(parked)[1]["Error"]
    assert extender.api.bindings() == []


def test_binding_is_not_retried_once_the_lease_is_lost(extender):
    (only,) = gang(extender, size=1)
    elect(extender, "here")
    extender.api.binding_statuses = [503] * 100
    extender.start(*FOLLOWING)
    extender.wait_for(lambda: extender.metric('mode{mode="active"}'))
    link = extender.bind(only)
    extender.wait_for(extender.api.bindings)
    elect(extender, "there")
    extender.wait_for(lambda: extender.metric('mode{mode="standby"}'))
    extender.api.binding_statuses.clear()
    assert answer(link)[1]["Error"]


@contextmanager
def renewing(extender, seconds):
    """Our scheduler keeps a short Lease fresh."""
    done = threading.Event()

    def renew():
        while not done.wait(0.1):
            elect(extender, "here", seconds)

    (thread := threading.Thread(target=renew)).start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def stall_beyond_the_lease(extender):
    """It is left stopped, with a gang waiting in its watch."""
    extender.start(*FOLLOWING, "--direct-bind")
    extender.wait_for(lambda: extender.metric('mode{mode="active"}'))
    os.killpg(extender.process.pid, signal.SIGSTOP)
    gang(extender)
    time.sleep(SHORT_LEASE + 0.2)


def test_stall_that_outlasts_a_lease_that_was_renewed_meanwhile_leads_to_no_standby(extender):
    with renewing(extender, SHORT_LEASE):
        stall_beyond_the_lease(extender)
        before = extender.log()
        os.killpg(extender.process.pid, signal.SIGCONT)
        extender.wait_for(lambda: len(extender.api.bindings()) == 2)
        assert "standby" not in extender.log().removeprefix(before)


def test_nothing_is_decided_after_a_stall_in_which_the_lease_was_lost(extender):
    with renewing(extender, SHORT_LEASE):
        stall_beyond_the_lease(extender)
    elect(extender, "there")
    extender.api.leasing.clear()
    call = extender.send("filter", {"Pod": stored(pod("solo")), "NodeNames": ["node-0"]})
    os.killpg(extender.process.pid, signal.SIGCONT)
    extender.wait_for(lambda: extender.metric('cache_objects{resource="pods"}') >= 2)
    time.sleep(0.3)
    extender.api.leasing.set()
    assert "standby" in answer(call)[1]["Error"]
    assert (extender.api.writes, "Planned" in extender.log()) == ([], False)


def test_signal_leaves_no_directly_bound_gang_split_and_begins_no_other(extender):
    for name in "abc":
        extender.api.add(pod_group(name, 20), *members(name, 20))
    extender.api.binding.clear()
    extender.start("--direct-bind")
    extender.wait_for(lambda: extender.metric('releases_total{binding="direct"}') == 3)
    extender.wait_for(extender.api.bindings)
    extender.process.terminate()
    extender.wait_for(lambda: "stopping" in extender.log())
    extender.api.binding.set()
    assert extender.process.wait(10) == 0
    assert [name[0] for name in extender.api.bindings()] == ["a"] * 20


def test_connection_that_closes_while_it_stops_is_no_error(extender):
    extender.api.add(pod_group("a", 2), *members("a", 2))
    extender.api.binding.clear()
    extender.start("--direct-bind")
    idle = extender.connect()
    idle.connect()
    extender.wait_for(lambda: extender.metric('releases_total{binding="direct"}') == 1)
    extender.wait_for(extender.api.bindings)
    extender.process.terminate()
    extender.wait_for(lambda: "stopping" in extender.log())
    idle.close()
    extender.api.binding.set()
    assert extender.process.wait(10) == 0
    assert "Traceback" not in extender.log()


def test_stale_cache_admits_no_gang_until_the_watches_work_again(extender):
    extender.start("--stale-after", 1)
    extender.api.read_status = 503
    extender.wait_for(lambda: extender.metric('mode{mode="stale"}'))
    status, reply = extender.get("/readyz")
    assert (status, "stale" in reply["Error"], "503" in reply["Error"]) == (503, True, True)
    assert extender.metric("cache_age_seconds") > 1
    first, _ = gang(extender)
    assert extender.filter(first)["NodeNames"] == []

    extender.api.read_status = 200
    extender.wait_for(lambda: extender.filter(first)["NodeNames"])
    assert extender.get("/readyz")[0] == 200


@pytest.mark.parametrize(
    ("status", "cause"), [(401, "refused the credential"), (403, "permission")]
)
def test_refusal_by_the_api_server_ends_it_with_one_line(extender, status, cause):
    extender.api.read_status = status
    extender.spawn()
    assert extender.process.wait(30) == 1
    (line,) = extender.log().splitlines()
    assert cause in line


def test_gang_too_large_for_the_open_file_limit_is_refused_by_name(extender):
    first, *_ = gang(extender, size=5)
    extender.start(command=("sh", "-c", 'ulimit -Sn 100; ulimit -Hn 260; exec "$@"', "-", *COMMAND))
    assert "up to 4 parked binds" in extender.log()
    assert "default/train" in extender.filter(first)["FailedAndUnresolvableNodes"]["node-0"]
