"""kube-scheduler's verdict on one pod and one node, by plain loops that owe nothing to the engine.

It knows the objects that `constrained` builds: one class of device, and volumes in one domain.
"""

from collections import Counter

from msgspec.structs import replace

from extender.core.api.records import DeviceClaim, DeviceSlice, Relations, Volume, VolumeClaim
from tests.core.constrained import allocation


def asks(pod):
    return Counter({**dict(pod.shape.requests), "pods": 1})


def passes(pod, node, nodes, present, objects):
    """`present` are the other pods that have a node, and `objects` volumes, devices and claims."""
    return (
        not node.cordoned
        and _is_selected(pod, node)
        and may_stay(pod, node, nodes, present)
        and may_come_next(pod, node, nodes, present)
        and commit(pod, node, objects) is not None
    )


def may_stay(pod, node, nodes, present):
    """Room and anti-affinity, to which it is all one who came first."""
    left = Counter(dict(node.allocatable))
    for each in present:
        left.subtract(asks(each) if each.node == node.name else {})
    has_room = all(left[name] >= amount for name, amount in asks(pod).items())
    return has_room and _is_not_repelled(pod, node.labels, _located(present, nodes))


def may_come_next(pod, node, nodes, present):
    """Affinity and spread."""
    here, others = node.labels, _located(present, nodes)
    return _is_near(pod, here, others) and _is_even(pod, here, nodes.values(), others)


def commit(pod, node, objects):
    """The objects that kube-scheduler changes before it binds; None if it cannot meet a claim."""
    changed = []
    for use in pod.uses:
        kind, meet = (VolumeClaim, _bind) if use.kind == "volume" else (DeviceClaim, _allocate)
        claim = next((c for c in objects if isinstance(c, kind) and c.name == use.name), None)
        met = meet(claim, pod, node, objects) if claim else None
        if met is None:
            return None
        changed += met
    return changed


def _located(pods, nodes):
    return [(each, nodes[each.node].labels) for each in pods if each.node in nodes]


def _relations(pod):
    return pod.shape.relations or Relations()


def _is_selected(pod, node):
    return all(node.labels.get(key) == value for key, value in pod.shape.constraints.selector)


def _selects(term, pod):
    return all(_holds(each, pod.labels) for each in term.selector.labels)


def _holds(need, labels):
    is_in = labels.get(need.key) in need.values
    return {"In": is_in, "NotIn": not is_in, "Exists": need.key in labels}[need.operator]


def _share(term, one, other):
    return term.key in one and one[term.key] == other.get(term.key)


def _is_not_repelled(pod, here, others):
    return not any(
        _selects(term, target) and _share(term, here, there)
        for other, there in others
        for holder, target in ((pod, other), (other, pod))
        for term in _relations(holder).anti_affinity
    )


def _is_near(pod, here, others):
    terms = _relations(pod).affinity
    wanted = [there for other, there in others if all(_selects(each, other) for each in terms)]
    if not all(each.key in here for each in terms):
        return False
    if not any(each.key in there for each in terms for there in wanted):
        return all(_selects(each, pod) for each in terms)
    return all(any(_share(each, here, there) for there in wanted) for each in terms)


def _is_even(pod, here, nodes, others):
    constraints = _relations(pod).spread
    keys = {each.term.key for each in constraints}
    if not keys <= here.keys():
        return False
    counted = [
        each.labels for each in nodes if keys <= each.labels.keys() and _is_selected(pod, each)
    ]
    for each in constraints:
        key = each.term.key
        pods = {labels[key]: 0 for labels in counted}
        for other, there in others:
            if there in counted and _selects(each.term, other) and not other.terminating:
                pods[there[key]] += 1
        least = min(pods.values()) if len(pods) >= each.min_domains else 0
        if pods[here[key]] + _selects(each.term, pod) - least > each.max_skew:
            return False
    return True


def _reaches(terms, node):
    (wanted,) = terms[0].labels
    return node.labels.get(wanted.key) in wanted.values


def _bind(claim, _pod, node, objects):
    volumes = [v for v in objects if isinstance(v, Volume) and _reaches(v.affinity, node)]
    if claim.volume:
        return [] if any(each.name == claim.volume for each in volumes) else None
    free = [each for each in volumes if each.offers and each.offers.size >= claim.wants.size]
    if not free:
        return None
    volume = min(free, key=lambda each: each.offers.size)
    return [
        replace(volume, offers=None, claim=claim.address),
        replace(claim, volume=volume.name, wants=None),
    ]


def _allocate(claim, pod, node, objects):
    given = claim.allocation
    if given is None:
        allocations = (c.allocation for c in objects if isinstance(c, DeviceClaim) and c.allocation)
        taken = {d.name for each in allocations for d in each.devices if d.pool == node.name}
        slices = (s for s in objects if isinstance(s, DeviceSlice) and s.node == node.name)
        free = [i for each in slices for i, d in enumerate(each.devices) if d.name not in taken]
        count = claim.requests[0][0].count
        if len(free) < count:
            return None
        given = allocation(node.name, free[:count])
    users = tuple({*claim.reserved_for, pod.uid})
    met = replace(claim, allocation=given, reserved_for=users, version=claim.version + 1)
    return [met] if _reaches(given.nodes, node) else None


def after(objects, changed):
    new = {(type(each), each.name): each for each in changed}
    return [new.get((type(each), each.name), each) for each in objects]
