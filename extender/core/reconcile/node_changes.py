"""What follows from a change to a node, or to the volumes and devices that nodes offer."""

from extender.core.api.naming import gang_keys
from extender.core.api.records import (
    Node,
    Record,
    Volume,
)
from extender.core.fit import rules
from extender.core.gangs.phase import GangPhase
from extender.core.holds import split
from extender.core.reservations.precedence import Purpose
from extender.core.state.state import State
from extender.core.state.work_queue import ANY_NODE


def note_node(state: State, old: Node | None, new: Node | None) -> None:
    node = new or old
    if node is not None and rules.is_worth_a_retry(old, new):
        state.work.see_nodes_change(node.name)
        if state.activity.is_acting and split.is_unreachable(old) != split.is_unreachable(new):
            pods = state.room.pods_on(node.name).values()
            state.work.reconcile_all(key for pod in pods for key in gang_keys(pod))


def note_volume(state: State, old: Volume | None, new: Volume | None) -> None:
    if new is not None and new.offers:
        note_for_fit_rules(state, old, new)
    elif old is not None and old.offers:  # Each member's binding does this, and nobody gains by it.
        state.work.see_room_shrink()


def note_for_fit_rules(state: State, old: Record | None, new: Record | None) -> None:
    if rules.is_worth_a_retry(old, new):
        state.work.see_nodes_change(ANY_NODE)


def follow_nodes(state: State) -> None:
    """Something that the fit rules read has changed, such as the nodes' set, labels or sizes."""
    state.activity.see_nodes_change(state.now)
    state.work.see_room_grow()
    changed = state.work.take_changed_nodes()
    for gang in state.gangs.values():
        # Of one that is set aside, each node would cost a traceback and an Event.
        may_gain = not (gang.phase is GangPhase.SET_ASIDE or gang.backoff.is_for_a_binding)
        if gang.backoff.failures and may_gain and _could_help(state, gang.key, changed):
            if gang.backoff.is_on(state.now):
                state.work.reconcile(gang.key)
            gang.backoff.reset()
    # Whether a member is exempt from its gang's topology depends on the nodes.
    mixed = (each for each in state.queue if len(each.demand.pod_sets) > 1)
    state.work.reconcile_all(e.key for e in mixed if e.demand.root.level or e.demand.is_divided)
    unused = state.reservations.made_for(Purpose.MIN_RESOURCES)
    state.work.reconcile_all(each.holder for each in unused)
    if state.books.are_kept:
        state.work.review_queues(each.key for each in state.books.tree.branches)
        state.queue.try_again(
            each.holder for each in state.reservations.made_for(Purpose.PREEMPTION)
        )


def _could_help(state: State, key: str, changed: set[str]) -> bool:
    """Whether a pending member could run on one of these nodes, were it empty."""
    pods = [pod for pod in state.cluster.pods_of(key) if pod.pending]
    if ANY_NODE in changed and any(pod.uses for pod in pods):
        return True
    rows, empty = state.nodes.rows(changed), state.room.empty()
    return any(empty.capacity(shape)[rows].any() for shape in {pod.shape for pod in pods})
