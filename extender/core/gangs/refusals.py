"""Every reason to refuse a pod, in the words that `kubectl describe` shows.

kube-scheduler writes each new text to the pod, so a text holds no clock and nothing that moves.
"""

from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache

from extender.core.api.records import Dialect, Pod, SubGroupPolicy, Value
from extender.core.fit.caps import Cap
from extender.core.fit.nodes import label_of
from extender.core.gangs.refusal import Cause, Point, Refusal
from extender.core.placement.shortfall import Shortfall
from extender.words import amount, count

_MOST_LISTED = 3


class Clause(Value, frozen=True):
    text: str
    point: Point = Point()


def listed(names: Sequence[str], most: int = _MOST_LISTED) -> str:
    """Without a count of the others, which would change the text."""
    return ", ".join(names[:most]) + (" and others" if len(names) > most else "")


def _clause(topic: str, text: str, *names: str) -> Clause:
    return Clause(text, Point(topic, names))


def _refusal(key: str, cause: Cause, *clauses: Clause) -> Refusal:
    text = f"gang {key}: " + "; ".join(each.text for each in clauses)
    return Refusal(cause, text, tuple(each.point for each in clauses))


# What is wrong with its declaration.


def no_pod_group(key: str, dialect: Dialect) -> Refusal:
    advice = _clause("dialect", f"create it ({dialect})", dialect)
    return _refusal(key, Cause.NO_POD_GROUP, Clause("its PodGroup does not exist"), advice)


def no_job(key: str) -> Refusal:
    text = "its Job is not known; with --gang-jobs the extender must be allowed to watch Jobs"
    return _refusal(key, Cause.NO_POD_GROUP, _clause("job", text))


def bad_group(key: str, problem: str) -> Refusal:
    text = f"its PodGroup is invalid: {problem}"
    return _refusal(key, Cause.INVALID, _clause("group", text, problem))


def bad_member(key: str, pod: Pod) -> Refusal:
    text = f"pod {pod.name} is invalid: {pod.problem}"
    return _refusal(key, Cause.INVALID, _clause("member", text, pod.name, pod.problem))


def disagreement(key: str, subject: str, values: Iterable[str]) -> Refusal:
    names = listed(list(values))
    text = f"members disagree on their {subject}: {names}"
    return _refusal(key, Cause.INVALID, _clause("disagreement", text, subject, names))


def unknown_level(key: str, level: str) -> Refusal:
    text = f"it requires network {level}, for which --topology-levels names no node label"
    return _refusal(key, Cause.INVALID, _clause("level", text, level))


def other_scheduler(key: str, pod: Pod) -> Refusal:
    return _refusal(key, Cause.OTHER_SCHEDULER, _clause("scheduler", _foreign(pod), pod.scheduler))


def _foreign(pod: Pod) -> str:
    return f"schedulerName {pod.scheduler} is not among the extender's --scheduler-name"


# Members are missing.


def too_few(
    key: str, have: int, minimum: int, gated: Collection[Pod], foreign: Sequence[Pod]
) -> Refusal:
    clauses = [Clause(f"{have} of {minimum} members exist")]
    if gated:
        clauses.append(_clause("gated", f"not counting {len(gated)} with scheduling gates"))
    if foreign:
        text = f"not counting {len(foreign)} whose {_foreign(foreign[0])}"
        clauses.append(_clause("scheduler", text, foreign[0].scheduler))
    return _refusal(key, Cause.TOO_FEW_MEMBERS, *clauses)


def roles_missing(key: str, missing: Sequence[tuple[str, int]]) -> Refusal:
    text = "minTaskMember needs " + listed([f"{n} more of role {role}" for role, n in missing])
    roles = listed([role for role, _ in missing])
    return _refusal(key, Cause.TOO_FEW_MEMBERS, _clause("roles", text, roles))


def sub_groups_missing(key: str, short: Sequence[tuple[SubGroupPolicy, int]]) -> Refusal:
    parts = [
        f"{have} of {each.minimum} sub-groups {each.name} of {each.size}" for each, have in short
    ]
    names = listed([each.name for each, _ in short])
    text = f"{listed(parts)} exist" if short else "its members do not make up whole sub-groups"
    return _refusal(key, Cause.TOO_FEW_MEMBERS, _clause("sub-groups", text, names))


def claim_not_ready(key: str, pod: Pod) -> Refusal:
    # The first clause names nothing, or each claim that got ready would wake every member.
    which = _clause("claim", f"pod {pod.name}: {pod.shape.obstacle}", pod.name, pod.shape.obstacle)
    return _refusal(key, Cause.CLAIM_NOT_READY, Clause("a claim is not ready"), which)


# The extender holds it back.


def too_large(key: str, minimum: int, limit: int) -> Refusal:
    return _refusal(
        key,
        Cause.TOO_LARGE,
        Clause(f"{minimum} members must wait together but only {limit} can"),
        Clause("raise --max-parked and the extender's open-file limit"),
    )


def barrier_full(key: str) -> Refusal:
    return _refusal(key, Cause.BARRIER_FULL, Clause("other gangs fill the barrier (--max-parked)"))


def stale_cache(key: str) -> Refusal:
    text = "the extender has lost touch with the API server"
    return _refusal(key, Cause.STALE_CACHE, Clause(text))


def backing_off(key: str, last_error: str) -> Refusal:
    why = _clause("error", last_error, last_error)
    return _refusal(key, Cause.BACKING_OFF, Clause("backing off before another try"), why)


def set_aside(key: str, error: str) -> Refusal:
    text = "set aside after an internal error; please report it, with the extender's log"
    return _refusal(key, Cause.SET_ASIDE, Clause(text), _clause("error", error, error))


def not_offered(key: str) -> Refusal:
    return _refusal(key, Cause.NOT_OFFERED, Clause("waiting to be offered its planned node"))


def not_its_turn(key: str) -> Refusal:
    text = "this member waits for siblings that kube-scheduler must place first"
    return _refusal(key, Cause.NOT_OFFERED, _clause("turn", text))


def not_reached(key: str) -> Refusal:
    text = "the gangs ahead of it are being looked at first"
    return _refusal(key, Cause.NOT_OFFERED, _clause("queue", text))


def one_at_a_time(key: str, unjudged: Sequence[str], rival: str) -> Refusal:
    text = f"its {listed(unjudged, 5)} cannot be judged, and such gangs start one at a time"
    first = _clause("rival", f"gang {rival} is starting", rival)
    return _refusal(key, Cause.UNJUDGED, Clause(text), first)


def beyond_minimum(key: str) -> Refusal:
    text = "this member waits until the minimum has started"
    return _refusal(key, Cause.BEYOND_MINIMUM, Clause(text))


# There is no room.


def outside_domain(key: str, level: str) -> Refusal:
    label = label_of(level)
    text = f"no node of its {label} domain is on offer"
    return _refusal(key, Cause.NO_ROOM, _clause("domain", text, label))


@lru_cache(4096)
def no_room(key: str, present: int, total: int, lack: Shortfall, *notes: Clause) -> Refusal:
    if lack.of_min_resources and lack.short:
        clauses = [_clause("minResources", "its minResources is not free")]
    else:
        clauses = [Clause(f"{present + lack.fit} of {total} members fit")]
    if short := listed([resource for resource, _ in lack.short]):
        clauses.append(_clause("short", f"short of {short}", short))
    for constraint, nodes in lack.ruled_out[:2]:
        text = f"{constraint} rules out {count(nodes, 'node')}"
        clauses.append(_clause("ruled out", text, constraint))
    return _refusal(key, Cause.NO_ROOM, *clauses, *notes)


GAVE_UP = _clause("search", "the search for a way to fit them gave up, and there may be one")
VICTIMS_LEAVING = _clause("preempting", "its room is kept while pods terminate")
ROOM_HELD = _clause("holding", "room is being held for it")


def no_such_label(label: str) -> Clause:
    text = f"no node has the label {label}: if that is an alias, map it with --topology-levels"
    return _clause("label", text, label)


def evicts_nobody(unjudged: Sequence[str]) -> Clause:
    kinds = listed(unjudged, 5)
    text = f"its {kinds} cannot be judged, so it evicts only where kube-scheduler shows that helps"
    return _clause("unjudged", text, kinds)


def blocked_by(gangs: Sequence[str]) -> Clause:
    names = listed(gangs)
    return _clause("deadlock", f"split, and blocked by split gang {names}", names)


@lru_cache(4096)
def behind(gang: str) -> Clause:
    return _clause("behind", f"gang {gang} is ahead of it", gang)


def reserved_for(holders: Sequence[str]) -> Clause:
    names = listed(holders, 2) or "other pods"
    return _clause("reserved", f"the room is reserved for {names}", names)


def reserved(holders: Sequence[str]) -> Refusal:
    """For a pod that needs no plan."""
    return Refusal(Cause.RESERVED, reserved_for(holders).text)


# Its team's queue holds it back.

FOR_A_POD = Point("pod")
"""Of such a refusal for a pod that needs no plan, which is woken when it would pass."""


def over_limit(key: str | None, cap: Cap) -> Refusal:
    pool = f" in pool {cap.pool}" if cap.pool else ""
    limit = f"{amount(cap.resource, cap.size)} {cap.resource}{pool}"
    text = f"it would take queue {cap.payer.key} past its limit of {limit}"
    if key is None:
        return Refusal(Cause.OVER_LIMIT, text, (FOR_A_POD,))
    return _refusal(key, Cause.OVER_LIMIT, _clause("limit", text, cap.payer.key, limit))


def wrong_queue(key: str | None, objection: str) -> Refusal:
    if key is None:
        return Refusal(Cause.WRONG_QUEUE, objection, (FOR_A_POD,))
    return _refusal(key, Cause.WRONG_QUEUE, _clause("queue", objection, objection))
