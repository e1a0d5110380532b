"""Guarantees that cannot all be kept at once. They are reported, and each still holds."""

from collections import Counter

from extender.core.api.records import Finding
from extender.core.fit.room import Room
from extender.core.tenancy.tree import Branch, Tree
from extender.words import amount


def overcommitment(tree: Tree, branch: Branch, room: Room) -> Finding | None:
    """The size of the cluster is left out, or each new node would be a write for every queue."""
    children: Counter[str] = Counter()
    for child in branch.children:
        children.update({} if child.fault else child.deserved)
    for resource, total in sorted(children.items()):
        if total > branch.whole.guarantee.get(resource, total):
            return Finding("AboveParent", f"its children's {_sum(resource, total)} its own")
    for account in branch.accounts:
        nodes, sums = account.nodes(room.nodes), tree.guaranteed.get(account.selector, Counter())
        own = account.guarantee if account.pool else branch.deserved
        sizes = room.size.totals if nodes is None or not own else room.size.totals_on(nodes)
        for resource in sorted(name for name, number in own.items() if number):
            if sums[resource] > sizes.get(resource, 0):
                whole = (
                    f"the nodes of pool {account.pool} have" if account.pool else "the cluster has"
                )
                return Finding(
                    "AboveCluster", f"all queues' {_sum(resource, sums[resource])} {whole}"
                )
    return None


def _sum(resource: str, total: int) -> str:
    return f"guarantees add up to {amount(resource, total)} {resource}, which is more than"
