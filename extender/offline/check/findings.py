"""What the engine would do with each gang, if it started on the cluster in some files."""

from collections.abc import Iterator, Mapping, Sequence
from enum import StrEnum
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from extender.core.api.effects import Evict
from extender.core.api.events import Event, Mode, ModeChanged, Observed, Tick
from extender.core.api.naming import gang_key, gang_keys
from extender.core.api.records import Group, Node, Pod, Ref
from extender.core.api.settings import Settings
from extender.core.engine import Engine
from extender.core.explain.pictures import Explanation, GangState
from extender.core.explain.view import Members
from extender.offline.check.turns import Sight, as_bound, holding_up_others, look_at
from extender.offline.manifests import Loaded
from extender.words import count, natural, some

_ENDED_PHASES = ("Finished", "Completed", "Failed")
_MOST_NAMED = 3


class Outcome(StrEnum):
    FITS = "fits"
    WAITS = "waits"
    EVICTED = "evicted"
    """It is running, and would lose members to another gang."""
    RUNNING = "running"
    ENDED = "ended"


class Holder(Struct):
    name: str
    amounts: Mapping[str, int]


class Verdict(Struct, kw_only=True):
    """One gang of `--json`, whose fields are public."""

    name: str
    outcome: Outcome
    reason: str
    minimum: int
    placed: int
    pending: int
    plan: dict[str, str]
    """The node of each member that would be bound."""
    short: Mapping[str, int]
    holders: list[Holder]
    suggestions: list[str]
    evicts: list[str]
    unjudged: list[str]


class Findings(Struct):
    fits: bool
    """No gang would wait."""
    gangs: list[Verdict]
    skipped: Mapping[str, int]
    notes: list[str]


def check(loaded: Loaded, overrides: Mapping[str, Any]) -> Findings:
    """`overrides` are the fields of `Settings` that the user set."""
    pods = [record for record in loaded.records if isinstance(record, Pod)]
    groups = [record for record in loaded.records if isinstance(record, Group)]
    schedulers = tuple(sorted({pod.scheduler for pod in pods if _may_be_member(pod, overrides)}))
    settings = replace(Settings(scheduler_names=schedulers), **overrides)
    engine = Engine(replace(settings, evict_broken_after=None))

    # The files' own latest time, so that the answer is the same on any day.
    now = float(max([0, *(pod.created for pod in pods), *(group.created for group in groups)]))
    evictions: dict[str, list[Ref]] = {}

    def send(*events: Event) -> None:
        for event in events:
            for effect in engine.handle(event, now)[1]:
                if isinstance(effect, Evict):
                    evictions.setdefault(effect.gang, []).extend(effect.victims)

    send(Observed(put=loaded.records), ModeChanged(Mode.ACTIVE), Tick())
    pods = engine.view.records(Pod)  # The cache has put Jobs' pods in their gangs.
    seen: dict[str, Sight] = {}
    while starting := holding_up_others(engine.view, now, seen):
        seen |= starting
        send(Observed(put=[pod for each in starting.values() for pod in as_bound(each)]), Tick())

    keys = {key for pod in pods for key in gang_keys(pod)}
    keys |= {gang_key(group.namespace, group.name) for group in groups}
    evicted_for = {victim.uid: key for key, victims in evictions.items() for victim in victims}
    verdicts = [
        _verdict(*sight, evictions.get(key, ()), evicted_for, loaded)
        for key in sorted(keys)
        if (sight := seen.get(key) or look_at(engine.view, key, now))
    ]
    fits = all(verdict.outcome is not Outcome.WAITS for verdict in verdicts)
    return Findings(fits, verdicts, loaded.skipped, [*loaded.notes, *_notes(engine, pods)])


def _may_be_member(pod: Pod, overrides: Mapping[str, Any]) -> bool:
    is_of_job = pod.owner is not None and pod.owner.kind == "Job"
    return bool(pod.memberships or (is_of_job and overrides.get("gang_jobs")))


def _verdict(
    view: Explanation,
    members: Members,
    victims: Sequence[Ref],
    evicted_for: Mapping[str, str],
    loaded: Loaded,
) -> Verdict:
    left_out = {kind.value for pod in members.pending for kind in loaded.unjudged.get(pod.uid, ())}
    outcome, reason = _outcome(view, members, evicted_for)
    return Verdict(
        name=view.name,
        outcome=outcome,
        reason=reason.removeprefix(f"gang {view.name}: "),
        minimum=view.minimum,
        placed=view.placed,
        pending=view.pending,
        plan={member.name: member.planned for member in view.members if member.planned},
        short=view.short,
        holders=[Holder(each.name, each.amounts) for each in view.holders],
        suggestions=view.suggestions,
        evicts=sorted(f"{victim.namespace}/{victim.name}" for victim in victims),
        unjudged=sorted(left_out.union(view.unjudged)),
    )


def _outcome(
    view: Explanation, members: Members, evicted_for: Mapping[str, str]
) -> tuple[Outcome, str]:
    if lost := [evicted_for[each.uid] for each in view.members if each.uid in evicted_for]:
        winners = ", ".join(sorted(set(lost)))
        return Outcome.EVICTED, f"would lose {count(len(lost), 'member')} to gang {winners}"
    if any(member.planned for member in view.members):
        return Outcome.FITS, ""
    # The engine tells these nothing, because no member of theirs asks it.
    is_held_back = not members.started and (members.gated or members.foreign)
    if view.state is GangState.RUNNING and not is_held_back:
        return Outcome.RUNNING, ""
    if view.state is GangState.IDLE and not is_held_back and _has_run(members):
        return Outcome.ENDED, ""
    refusal = members.refusal()
    return Outcome.WAITS, view.reason or (refusal.text if refusal else "")


def _has_run(members: Members) -> bool:
    return bool(members.pods) or all(each.status.phase in _ENDED_PHASES for each in members.groups)


def _notes(engine: Engine, pods: Sequence[Pod]) -> Iterator[str]:
    if not engine.view.count(Node):
        yield "the files hold no Node; add the output of `kubectl get nodes -o yaml`"
    others = [pod for pod in pods if pod.pending and not pod.memberships]
    warned: dict[str, list[str]] = {}
    for pod in others:
        if pod.rare.warning:
            warned.setdefault(pod.rare.warning, []).append(f"{pod.namespace}/{pod.name}")
    for warning, names in sorted(warned.items()):
        yield f"pod {some(sorted(names, key=natural), _MOST_NAMED)}: {warning}"
    if native := sum(pod.native_gang for pod in others):
        yield f"left to Kubernetes' own gang scheduling: {count(native, 'pending pod')}"
    if ordinary := len(others) - native:
        yield f"in no gang, and so not placed: {count(ordinary, 'pending pod')}"
