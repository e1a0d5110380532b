"""Who is evicted for a gang, and how a gang is evicted."""

from testbed.objects import (
    labelled,
    members,
    node,
    nodes,
    occupants,
    pod,
    pod_group,
    priority_class,
    resource,
)
from testbed.waiting import wait_until

HIGH = priority_class("high", 100)


def urgent_gang(size):
    return pod_group("urgent", size), *members("urgent", size, gpus=8, priorityClassName="high")


def evictions(rig):
    """The pods that the extender has asked to evict, once for each request but a dry run."""
    real = (each for each in rig.extender_requests() if "dryRun" not in each["requestURI"])
    targets = (request.get("objectRef", {}) for request in real)
    return sorted(target["name"] for target in targets if target.get("subresource") == "eviction")


def test_nobody_is_evicted_for_a_gang_that_still_would_not_fit(rig):
    rig.create(*nodes(2), *occupants(2), HIGH, *urgent_gang(3))
    rig.stays("occupant", 2, seconds=2.5)
    rig.create(node("late"))
    rig.expect("urgent", 3, within=15)


def test_victim_gang_goes_whole_and_no_more_than_needed(rig):
    rig.create(*nodes(6), HIGH, pod_group("pair", 2), pod_group("quad", 4))
    rig.create(*members("pair", 2, gpus=8), *members("quad", 4, gpus=8))
    rig.expect("", 6)
    rig.create(*urgent_gang(2))
    rig.expect("urgent", 2, within=15)
    rig.expect("quad", 4)
    rig.expect("pair", 0)


def test_ordinary_pod_preempts_a_loner_before_a_gang(rig):
    rig.create(*nodes(3), *occupants(1), HIGH, pod_group("pair", 2), *members("pair", 2, gpus=8))
    rig.expect("pair", 2)
    for name, year in [("occupant-0", 2020), ("pair-0", 2021), ("pair-1", 2021)]:
        # Left to itself, kube-scheduler spares the oldest.
        rig.patch(pod(name), {"status": {"startTime": f"{year}-01-01T00:00:00Z"}})
    rig.create(pod("urgent", gpus=8, priorityClassName="high"))
    rig.expect("urgent", 1, within=15)
    rig.expect("pair", 2)


def test_each_eviction_leaves_an_event_that_names_the_gang(rig):
    rig.create(*nodes(2), *occupants(2), HIGH, *urgent_gang(2))
    rig.expect("urgent", 2, within=15)

    def told():
        events = (event for event in rig.events() if "default/urgent" in event["message"])
        return {event["involvedObject"]["name"] for event in events}

    assert wait_until(lambda: {"occupant-0", "occupant-1"} <= told(), 8), told()


def test_budget_that_covers_only_some_victims_lets_none_be_evicted(rig):
    guarded = [labelled(occupant, {"app": "web"}) for occupant in occupants(2)]
    spec = {"minAvailable": 1, "selector": {"matchLabels": {"app": "web"}}}
    budget = resource("policy/v1", "PodDisruptionBudget", "web", spec=spec)
    rig.create(*nodes(2), *guarded, budget, HIGH)
    rig.start_controller_manager("disruption")
    for occupant in guarded:  # a budget guards only pods that are ready
        ready = [{"type": "Ready", "status": "True"}]
        rig.patch(occupant, {"status": {"phase": "Running", "conditions": ready}})
    assert wait_until(lambda: rig.get(budget)["status"]["disruptionsAllowed"] == 1, 30)
    rig.create(*urgent_gang(2))
    rig.stays("occupant", 2, seconds=2)
    assert evictions(rig) == []
    rig.patch(budget, {"spec": {"minAvailable": 0}})
    rig.expect("urgent", 2, within=15)


def test_room_is_kept_for_the_gang_while_its_victims_terminate(rig):
    """No kubelet runs, so a victim with a grace period stays until the test deletes it."""
    slow = occupants(3, terminationGracePeriodSeconds=600)
    rig.create(*nodes(3), *slow, HIGH, *urgent_gang(2))

    def leaving():
        return [item for item in slow if "deletionTimestamp" in rig.get(item)["metadata"]]

    assert wait_until(lambda: len(leaving()) == 2, 8)
    first, last = leaving()
    rig.delete(first)
    rig.create(pod("opportunist", gpus=8))
    rig.stays("opportunist", 0, seconds=2.5)
    rig.expect("urgent", 0)
    rig.delete(last)
    rig.expect("urgent", 2, within=15)
    assert evictions(rig) == [first["metadata"]["name"], last["metadata"]["name"]]


def test_with_preemption_off_nobody_is_evicted_for_a_gang(idle):
    running = occupants(2)
    idle.start("--preemption", "off")
    idle.create(*nodes(2), *running, HIGH, *urgent_gang(2))
    idle.stays("occupant", 2, seconds=2.5)
    idle.delete(*running)
    idle.expect("urgent", 2)
