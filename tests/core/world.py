"""An API server and the extender's server in miniature, to drive the engine at random.

The world keeps its own books, so its checks owe nothing to the engine's.
"""

from collections import Counter

from msgspec.structs import replace

from extender.core.api import effects, events
from extender.core.api.records import (
    Budget,
    DeviceClaim,
    GangQueue,
    Group,
    Job,
    Node,
    Phase,
    Pod,
    Shape,
)
from extender.core.api.settings import Lookup
from extender.core.engine import Engine, Snapshot
from extender.core.holds.unseen import TAKEN
from extender.core.reservations.precedence import PROMISES, Purpose
from extender.recording import memory as stored_memory
from extender.recording.schema.lines import VERSION
from tests.core import oracle
from tests.core.accountant import Accountant
from tests.core.audit import Audit
from tests.core.constrained import GPUS, LOCAL, READABLE
from tests.core.given import GPU, RACK, START
from tests.core.oracle import asks
from tests.core.scheduler import Scheduler

MOST_TICKS_IN_A_ROW = 200


def engine(settings, snapshot=None):
    def throw(error):
        raise error

    return Engine(settings, snapshot, on_error=throw)


class World:
    def __init__(self, settings, scheduler_lags):
        self.now = float(START)
        self.nodes, self.groups, self.pods, self.budgets = {}, {}, {}, {}
        self.claims, self.objects = {}, {}  # ResourceClaims; volumes, their claims and devices
        self.giving_back, self.jobs = [], {}
        self.mode = events.Mode.ACTIVE
        self.evictions = []
        self.seen, self.succeeded = Counter(), Counter()
        self.engine = engine(settings)
        self.twin = engine(replace(settings, lookup=Lookup.SELECTOR))
        self.tick_at = None
        self.scheduler, self.audit = Scheduler(self, scheduler_lags), Audit(self)
        self.queues, self.accountant = {}, Accountant(self)
        self.verifications = []
        self.bindings = {}  # uid -> node: released, not yet written
        self.version = 0
        self.restart()

    # The server's side.

    def send(self, event):
        reply, caused = self.engine.handle(event, self.now)
        assert (reply, caused) == self.twin.handle(event, self.now)
        self.seen.update(type(each).__name__ for each in (event, *caused))
        self.seen["work put off"] += self.engine.is_busy
        self.seen["kept from unseen members"] += any(
            getattr(each, "error", "") == TAKEN for each in (reply, *caused)
        )
        self._check_mode(caused)
        self._check_rounds(event, caused)
        binds = [each for each in caused if isinstance(each, effects.Bind)]
        self.audit.check(binds)
        self._check_release(binds)
        self.accountant.check(caused)
        for effect in caused:
            self._perform(effect)
        return reply

    def replace_twin(self):
        """From here on the twin knows only what a recording would have told it."""
        records, memory = self.engine.snapshot()
        stored = stored_memory.restore(stored_memory.store(memory), VERSION)
        self.twin = engine(self.twin.settings, Snapshot(records[::-1], stored))

    def restart(self):
        self.scheduler.catch_up()  # A new extender would believe in a pod that is long gone.
        for call in list(self.scheduler.open_calls):
            self.scheduler.see_answer(call, "connection reset")
        self.verifications, self.bindings, self.tick_at = [], {}, None
        self.engine, self.twin = engine(self.engine.settings), engine(self.twin.settings)
        self.evictions, self.giving_back, self.last_round = [], [], {}
        tables = (self.nodes, self.groups, self.budgets, self.claims, self.objects)
        tables += (self.jobs, self.queues, self.pods)
        self.send(events.Observed([*READABLE, GPUS, LOCAL]))
        self.send(events.Observed([each for table in tables for each in table.values()]))
        self.switch(events.Mode.ACTIVE)

    def switch(self, mode):
        self.mode = mode
        self.send(events.ModeChanged(mode))

    def wait(self, seconds):
        until, restless = self.now + seconds, 0
        while self.tick_at is not None and self.tick_at <= until:
            restless = restless + 1 if self.tick_at < self.now + 0.03 else 0
            assert restless < MOST_TICKS_IN_A_ROW, "it never comes to rest"
            self.now, self.tick_at = max(self.now, self.tick_at), None
            self.send(events.Tick())
        self.now = until

    def verify(self):
        while self.verifications:
            self.send(events.Verified(self.verifications.pop(0)))

    def write_binding(self, uid, error=""):
        node = self.bindings.pop(uid)
        pod = next((each for each in self.pods.values() if each.uid == uid), None)
        if pod is not None and not error:
            waited = int(self.now) - pod.created
            self.put(replace(pod, node=node, refusal=None, nominated="", waited=waited))
        self.send(events.BindEnded(uid, error if pod else "not found"))

    def evict(self, stops_at=None):
        """The oldest round, which the API server may stop at one of its victims."""
        wanted = self.evictions.pop(0)
        for index, victim in enumerate(wanted.victims):
            if index == stops_at:
                spared = tuple(each.uid for each in wanted.victims[index:])
                self.send(events.EvictionFailed(wanted.gang, spared, "denied"))
                return
            if victim.name in self.pods:
                self.put(replace(self.pods[victim.name], terminating=True))

    def give_back(self):
        wanted = self.giving_back.pop(0)
        claim = self.claims.get(wanted.claim.name)
        if claim and claim.version == wanted.version:
            assert claim.name not in self.scheduler.chosen
            assert claim.name not in {pod.name for pod, _ in self.scheduler.open_calls.values()}
            self.put(replace(claim, allocation=None, reserved_for=(), version=claim.version + 1))

    def _perform(self, effect):
        match effect:
            case effects.SetTimer():
                self.tick_at = effect.at
            case effects.Verify():
                self.verifications.append(effect.gang)
            case effects.Bind():
                self.bindings[effect.pod.uid] = effect.node
            case effects.Wake():
                self.scheduler.hear_of(effect.pod.name, is_wake=True)
            case effects.Answer():
                self.scheduler.see_answer(effect.call, effect.error)
            case effects.Deallocate():
                self.giving_back.append(effect)
            case effects.Evict():
                self._check_budgets([self.pods[each.name] for each in effect.victims])
                self.evictions.append(effect)

    # The API server's side.

    def put(self, record):
        if isinstance(record, Pod):
            self.version += 1
            record = replace(record, version=self.version)
            if record.phase is Phase.SUCCEEDED and record.owner:
                self.succeeded.update(each.name for each in record.memberships)
        self._table_to_change(record)[record.name] = record
        self._tell_scheduler(record)
        self.send(events.Observed(put=[record]))

    def delete(self, record):
        known = self.scheduler.pods.get(record.name)
        # No pod runs its whole course within the lag of a watch.
        if isinstance(record, Pod) and record.node and not (known and known.node):
            self.scheduler.catch_up()
        record = self._table_to_change(record).pop(record.name)
        self._tell_scheduler(record)
        self.send(events.Observed(gone=[record]))

    def preempt(self, pod, node, uids):
        """As kube-scheduler does it."""
        victims = [each for each in self.pods.values() if each.uid in uids]
        if pod.memberships and not all(each.terminating for each in victims):
            assert not self.need(pod.memberships[0].name, pod, [pod])
        self.accountant.check_preemption(pod, victims)
        for victim in victims:
            assert victim.priority < pod.priority
            assert self.where(victim) == node or victim.ended
            self.seen["victims of kube-scheduler"] += 1
            self.put(replace(victim, terminating=True))

    def collect_garbage(self):
        """The claims of pods that have ended or gone."""
        live = {pod.uid for pod in self.pods.values() if not pod.ended}
        for claim in [each for each in self.claims.values() if each.owner not in live]:
            self.delete(claim)

    def claimable(self):
        return [*self.claims.values(), *self.objects.values()]

    def _tell_scheduler(self, record):
        if isinstance(record, Pod):
            self.scheduler.hear_of(record.name)
        else:
            self.scheduler.retry_unfit()

    def _table_to_change(self, record):
        if isinstance(record, Node):  # Whoever has kept the old table can tell that it is old.
            self.nodes = dict(self.nodes)
        tables = {Pod: self.pods, Node: self.nodes, Group: self.groups, Budget: self.budgets}
        tables |= {DeviceClaim: self.claims, Job: self.jobs, GangQueue: self.queues}
        return tables.get(type(record), self.objects)

    # All sides.

    def run(self, seconds):
        """Let everything that can happen by itself happen."""
        until, scheduler = self.now + seconds, self.scheduler
        self.switch(events.Mode.ACTIVE)
        while self.now < until:
            scheduler.catch_up()
            while self.evictions:
                self.evict()
            scheduler.unreserve()
            while self.giving_back:
                self.give_back()
            for pod in [each for each in self.pods.values() if each.terminating]:
                self.delete(pod)
            self.collect_garbage()
            for name in [*scheduler.chosen, *scheduler.due()]:
                if name in scheduler.schedulable():
                    scheduler.begin_cycle(name)
                    scheduler.end_cycle()
                if name in scheduler.chosen:
                    scheduler.bind(name)
            self.verify()
            for uid in list(self.bindings):
                self.write_binding(uid)
            scheduler.catch_up()
            is_busy = scheduler.due() or self.evictions or self.giving_back
            idle_until = min(until, max(self.tick_at or until, self.now + 0.3))
            self.wait(0.3 if is_busy else idle_until - self.now)

    # The books.

    def where(self, pod):
        return "" if pod.ended else pod.node or self.bindings.get(pod.uid, "")

    def is_bound(self, name):
        return name in self.pods and bool(self.where(self.pods[name]))

    def free(self, node, released=False):
        left = Counter(dict(self.nodes[node].allocatable))
        for pod in self.pods.values():
            if (self.where(pod) if released else pod.takes_room and pod.node) == node:
                left.subtract(asks(pod))
        return left

    def members(self, name):
        return [
            pod for pod in self.pods.values() if pod.memberships and pod.memberships[0].name == name
        ]

    def placed(self, name):
        return [pod for pod in self.members(name) if self.where(pod) and not pod.terminating]

    def need(self, name, pod, beside=()):
        """How many members the pod's run is short of, if it has yet to start."""
        terms, job = self.groups.get(name), pod.owner and self.jobs.get(pod.owner.name)
        if terms is None:
            return 1
        placed = [each for each in self.placed(name) if each not in beside]
        if job and job.size >= terms.minimum > 1:  # It is a run of its own.
            placed = [each for each in placed if not self._is_of_another_run(each, pod, terms)]
        if placed:
            return 0
        have = [each for each in self.members(name) if each.phase is Phase.SUCCEEDED and each.owner]
        roles = Counter(dict(terms.roles)) - Counter(each.role for each in (*have, *beside))
        done = self.succeeded[name]
        return max(terms.minimum - len(beside) - done, roles.total() - done, 0)

    def _is_of_another_run(self, other, pod, terms):
        job = other.owner and other.owner != pod.owner and self.jobs.get(other.owner.name)
        return job and job.size >= terms.minimum

    def _check_rounds(self, event, caused):
        """Unless it has started, or wants something else by now, a gang evicts once a minute."""
        if isinstance(event, events.EvictionFailed) or self.mode is events.Mode.STANDBY:
            self.last_round.clear()
        for key in list(self.last_round):
            if not self.engine.view.members(key).waiting:
                del self.last_round[key]
        for each in caused:
            if getattr(each, "step", "") is effects.Step.RELEASED:
                self.last_round.pop(each.gang, None)
            if getattr(each, "step", "") is effects.Step.PREEMPTING:
                assert self.now >= self.last_round.get(each.gang, 0) + 60
                self.last_round[each.gang] = self.now

    def _check_mode(self, caused):
        kinds = {type(each) for each in caused}
        if self.mode is not events.Mode.ACTIVE:
            assert not kinds & {effects.Evict, effects.WriteStatus}
            assert not any(each.is_direct for each in caused if isinstance(each, effects.Bind))
            assert effects.Step.PLANNED not in {getattr(each, "step", "") for each in caused}
        if self.mode is events.Mode.STANDBY:
            assert not kinds & {effects.Bind, effects.Wake}

    def _check_budgets(self, victims):
        for each in self.budgets.values():
            assert sum(pod.labels.get("guarded") == "yes" for pod in victims) <= each.allowed

    def _check_release(self, binds):
        released = [self.pods[bind.pod.name] for bind in binds]
        self.seen["bound directly"] += sum(bind.is_direct for bind in binds)
        self.seen["bound directly with relations"] += any(
            bind.is_direct and self.pods[bind.pod.name].shape.relations for bind in binds
        )
        for pod in (each for each in released if each.memberships):
            name = pod.memberships[0].name
            self.seen["released with claims"] += bool(pod.uses)
            self.seen["released with relations"] += bool(pod.shape.relations)
            self.seen["released beside another run"] += any(
                self._is_of_another_run(each, pod, self.groups[name]) for each in self.placed(name)
            )
            assert not self.need(name, pod, released), f"{pod.name} released below the minimum"
            if self.groups[name].topology.required:
                own = (b for b in binds if self.pods[b.pod.name].memberships == pod.memberships)
                known = [self.nodes[bind.node] for bind in own if bind.node in self.nodes]
                assert len({node.labels[RACK] for node in known}) <= 1

    def check_promises(self):
        self.send(events.Tick())
        # Put off on a tick, though a call would have had it done at once.
        while self.engine.is_busy and self.engine._state.work.is_urgent:
            self.send(events.Tick())
        promised = {}
        for reservation in self.engine._state.reservations.made_for(*PROMISES):
            for each in reservation.assignments.values():
                promised.setdefault(each.node, Counter()).update(asks(each))
        for node, amounts in promised.items():
            left = self.free(node, released=True)
            assert all(left[r] >= n for r, n in amounts.items()), f"{node} is over-promised"

    def check_holders(self):
        pending = {pod.uid for pod in self.pods.values() if pod.pending}
        for reservation in self.engine._state.reservations:
            if reservation.purpose is Purpose.PASSED:  # It lasts for some seconds at most.
                assert reservation.holder in self.engine._state.timers.times
                continue
            if reservation.holder in pending:
                self.seen[f"{reservation.purpose} of a pod"] += 1
                continue
            name = reservation.holder.removeprefix("default/")
            is_live = any(pod.pending or pod.placed for pod in self.members(name))
            self.seen["room kept for a retry"] += not is_live
            assert is_live or any(p.phase is Phase.FAILED for p in self.members(name)), reservation

    def gangs_left_waiting(self):
        """Gangs of which enough members would fit, one after another, in room that nobody holds."""
        for name, group in self.groups.items():
            pending = [pod for pod in self.members(name) if pod.pending]
            need = group.minimum - len(self.placed(name))
            if self.placed(name):  # It has started, so whoever is there goes without a quorum.
                need = min(max(need, 1), len(pending))
                self.seen["member of a started run left pending"] += bool(pending)
            if len({pod.owner for pod in (*pending, *self.placed(name))}) > 1:
                continue
            is_simple = not (group.topology.required or group.resources or group.roles)
            if 0 < need <= len(pending) and is_simple:
                pending.sort(key=lambda pod: asks(pod)[GPU])
                if self._fit_one_by_one(name, pending[:need]):
                    yield name

    def pods_left_waiting(self):
        """Ordinary pods that would fit in room that nobody holds."""
        pending = [pod for pod in self.pods.values() if pod.pending and not pod.memberships]
        return [pod.name for pod in pending if self._fit_one_by_one("", [pod])]

    def _fit_one_by_one(self, name, pods):
        present, objects = [p for p in self.pods.values() if p.takes_room], self.claimable()
        for held in self.engine._state.reservations:
            if held.holder != f"default/{name}":
                self.seen["liveness beside held room"] += 1
                if any(each.uses or each.shape.relations for each in pods):
                    return False
                for each in held.assignments.values():
                    present.append(Pod("", "", "", shape=each.shape, node=each.node))
                for node in self.nodes if held.unused else ():  # It may be on any of them.
                    present.append(Pod("", "", "", shape=Shape(held.unused), node=node))
        for pod in pods:
            nodes = self.nodes
            fit = (n for n in nodes.values() if oracle.passes(pod, n, nodes, present, objects))
            if (node := next(fit, None)) is None:
                return False
            present.append(replace(pod, node=node.name))
            objects = oracle.after(objects, oracle.commit(pod, node, objects))
        return True
