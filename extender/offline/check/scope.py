"""What `check` answers for: every gang, or the one that `--gang` names."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from difflib import get_close_matches

from extender.core.api.naming import BY_CONTROLLER, gang_key, gang_keys, split_key
from extender.core.api.records import Pod, Record
from extender.objects.problems import shown
from extender.offline.errors import InputError
from extender.offline.manifests import HOW_TO_DECLARE, Loaded, Workload
from extender.words import natural, some

_OTHERS_SCHEDULERS = ("default-scheduler", "volcano")
"""What pods get if their author names none."""
_NO_GANG = f"its pods are in no gang, so they would start one by one; {HOW_TO_DECLARE}"


class Scope:
    """A name that is no gang's may be a workload's, and then stands for all its gangs."""

    def __init__(self, loaded: Loaded, name: str | None) -> None:
        self._loaded, self._name = loaded, name
        self._named = [each for each in loaded.workloads if _key(each) == name]

    def records(self) -> list[Record]:
        """With a name, other work that is suspended in the cluster stays so, and takes no room."""
        records = self._loaded.records
        resumed = [w for w in self._loaded.workloads if w.is_resumed and w.manifest.is_stored]
        if self._name is None or not resumed:
            return records
        pods = _Pods(each for each in records if isinstance(each, Pod))
        wanted = {self._name, *_possible_gangs(pods.of(*self._named))}
        others = (
            each
            for each in resumed
            if each not in self._named and wanted.isdisjoint(_possible_gangs(pods.of(each)))
        )
        left_out = {pod.uid for pod in pods.of(*others)}
        return [r for r in records if not (isinstance(r, Pod) and r.uid in left_out)]

    def select(
        self, gangs: Collection[str], members: Iterable[Pod], checks_schedulers: bool
    ) -> tuple[list[str], list[str]]:
        """The gangs to answer for, and notes. Raises InputError if an answer would mislead."""
        pods = _Pods(members)
        notes = [
            each for workload in self._loaded.workloads for each in self._doubt(workload, pods)
        ]
        chosen = set(gangs) if self._name is None else self._choose(self._name, gangs, pods)
        for workload in self._loaded.workloads:
            own = pods.of(workload)
            if self._name is None or not chosen.isdisjoint(_gangs(own)):
                notes += _notes(workload, own, checks_schedulers)
        return sorted(chosen), notes

    def _doubt(self, workload: Workload, pods: "_Pods") -> Iterator[str]:
        """Somebody else's object in a cluster must not fail every check of that cluster."""
        is_foreign = workload.manifest.is_stored and workload not in self._named
        if workload.problem:
            if not is_foreign or self._name is None:
                raise InputError(workload.problem)
            yield f"left out: {workload.problem}"
        elif workload.is_for_gangs and workload.expansion and self._name is None:
            own = pods.of(workload)
            if own and not _gangs(own):
                yield f"{workload.manifest.title}: {_NO_GANG}"

    def _choose(self, name: str, gangs: Collection[str], pods: "_Pods") -> set[str]:
        if name in gangs:
            return {name}
        if of_workloads := _gangs(pods.of(*self._named)):
            return of_workloads
        if self._named:
            workload = self._named[0]
            raise workload.manifest.error(_NO_GANG if workload.pods else "it has no pods to check")
        owners = (_key(each) for each in self._loaded.workloads if _gangs(pods.of(each)))
        raise InputError(f"the files hold no gang {shown(name)}{_hint(name, {*gangs, *owners})}")


class _Pods:
    def __init__(self, pods: Iterable[Pod]) -> None:
        self._by_name = {(pod.namespace, pod.name): pod for pod in pods}

    def of(self, *workloads: Workload) -> list[Pod]:
        found = []
        for each in workloads:
            namespace = each.manifest.namespace
            found += [self._by_name.get((namespace, name)) for name in each.pods]
        return [pod for pod in found if pod]


def _key(workload: Workload) -> str:
    return gang_key(workload.manifest.namespace, workload.manifest.name)


def _gangs(pods: Iterable[Pod]) -> set[str]:
    return {key for pod in pods for key in gang_keys(pod)}


def _possible_gangs(pods: Sequence[Pod]) -> set[str]:
    """Before the engine has made gangs of Jobs."""
    alone = (pod for pod in pods if not pod.memberships)
    return _gangs(pods) | {gang_key(pod.namespace, pod.owner.name) for pod in alone if pod.owner}


def _notes(workload: Workload, pods: Sequence[Pod], checks_schedulers: bool) -> Iterator[str]:
    title, members = workload.manifest.title, [pod for pod in pods if pod.memberships]
    if not members:
        return
    if workload.is_resumed:
        yield f"{title} is suspended, and was checked as if resumed"
    yield from workload.notes
    if not (workload.is_for_gangs and workload.expansion):
        return
    if len(_gangs(pod for pod in members if pod.memberships[0].dialect in BY_CONTROLLER)) > 1:
        yield f"{title} is split into several gangs; to start it whole, give it one PodGroup"
    named = {pod.scheduler for pod in members}.intersection(_OTHERS_SCHEDULERS)
    if named and not checks_schedulers:
        schedulers = " and ".join(sorted(named))
        yield f"{title} is a gang only if the extender serves {schedulers}; check its schedulerName"


def _hint(name: str, known: Collection[str]) -> str:
    """The same name in another namespace comes first. A shared namespace makes no name near."""
    own = name.rpartition("/")[2]
    by_name: dict[str, list[str]] = {}
    for each in sorted(known, key=natural):
        by_name.setdefault(split_key(each)[1], []).append(each)
    if near := [key for each in get_close_matches(own, by_name) for key in by_name[each]]:
        return f"; did you mean {some(near)}?"
    return f"; they hold {some(sorted(known, key=natural))}" if known else ", nor any other"
