"""The teams' limits and guarantees of GPUs, judged by the world's own books."""

from extender.core.api import effects
from extender.core.api.records import QUEUE_LABEL
from tests.core.given import GPU
from tests.core.oracle import asks


class Accountant:
    def __init__(self, world):
        self.world = world

    def lineage(self, pod):
        """From its own queue up. Every leaf lists the one namespace."""
        queues = self.world.queues
        leaves = [each for each in queues.values() if each.namespaces]
        oldest = min(leaves, key=lambda each: each.created, default=None)
        found, queue = [], queues.get(pod.labels.get(QUEUE_LABEL), oldest)
        while queue is not None:
            found.append(queue)
            queue = queues.get(queue.parent)
        return found

    def used(self, queue, where, selector=()):
        """`where` has the node of each pod that counts, by its name."""
        world = self.world
        return sum(
            asks(world.pods[name])[GPU]
            for name, node in where.items()
            if queue in self.lineage(world.pods[name]) and self._is_in(node, selector)
        )

    def staying(self):
        world = self.world
        going = {each.name for evict in world.evictions for each in evict.victims}
        pods = (p for p in world.pods.values() if not p.terminating and p.name not in going)
        return {pod.name: node for pod in pods if (node := world.where(pod))}

    def check(self, caused):
        world = self.world
        if not (world.queues and caused):
            return
        taking = {pod.name: node for pod in world.pods.values() if (node := world.where(pod))}
        staying = self.staying()
        for effect in caused:
            if isinstance(effect, effects.Bind):
                taking[effect.pod.name] = staying[effect.pod.name] = effect.node
                self._check_limits(world.pods[effect.pod.name], effect.node, taking)
            elif isinstance(effect, effects.Evict):
                victims = [world.pods[each.name] for each in effect.victims]
                nodes = [staying.pop(each.name, "") for each in victims]
                if effect.reclaimed_by:
                    world.seen["reclaims"] += 1
                    self._check_floors(world.queues[effect.reclaimed_by], victims, nodes, staying)

    def check_preemption(self, pod, victims):
        for victim in victims:
            assert victim.name not in self.staying() or self.lineage(victim) == self.lineage(pod)

    def _check_limits(self, pod, node, taking):
        for queue in self.lineage(pod) if asks(pod)[GPU] else ():
            terms = [(queue.limit, ()), *((each.limit, each.selector) for each in queue.pools)]
            for limit, selector in terms:
                if limit and self._is_in(node, selector):
                    left = dict(limit)[GPU] - self.used(queue, taking, selector)
                    self.world.seen["bound up to a limit"] += left == 0
                    assert left >= 0, f"{pod.name} takes {queue.name} past its limit"

    def _check_floors(self, reclaimer, victims, nodes, staying):
        own = {reclaimer.name, reclaimer.parent}
        for victim, node in zip(victims, nodes, strict=True):
            for queue in self.lineage(victim) if asks(victim)[GPU] and node else ():
                pools = (e for e in queue.pools if e.guarantee and self._is_in(node, e.selector))
                terms = next(pools, queue)
                if queue.name not in own and terms.guarantee:
                    left = self.used(queue, staying, getattr(terms, "selector", ()))
                    if terms is queue:  # Victims in a pool go by the pool's guarantee alone.
                        going = {p.name: n for p, n in zip(victims, nodes, strict=True)}
                        pools = [each for each in queue.pools if each.guarantee]
                        left += sum(self.used(queue, going, each.selector) for each in pools)
                    assert left >= dict(terms.guarantee)[GPU], (
                        f"{queue.name} is below its guarantee"
                    )

    def _is_in(self, name, selector):
        node = self.world.nodes.get(name)
        return node is not None and all(node.labels.get(key) == value for key, value in selector)
