"""What a KubeSchedulerConfiguration changes in where pods fit."""

from extender.core.api.records import Requirement, Term
from extender.core.api.settings import Profile
from extender.objects.selectors import NODE_OPERATORS, Expression, read_requirements
from extender.offline.errors import InputError
from extender.offline.manifests.files import read_manifests
from extender.offline.manifests.manifest import Manifest
from extender.offline.text import source_name
from extender.words import some

_KIND = "KubeSchedulerConfiguration"
_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"


def read_profiles(path: str) -> tuple[Profile, ...]:
    """Those that change something, by name. Raises `InputError`."""
    config = _configuration(path)
    managed = [
        resource.get("name", "")
        for extender in config.parts("extenders")
        for resource in extender.parts("managedResources")
        if resource.get("ignoredByScheduler", False)
    ]
    profiles: dict[str, Profile] = {}
    for part in config.parts("profiles") or [Manifest({}, config.origin)]:
        profile = _profile(part, managed)
        if profiles.setdefault(profile.scheduler_name, profile) is not profile:
            raise config.error(f"two profiles are named {profile.scheduler_name}")
    return tuple(each for name, each in sorted(profiles.items()) if each != Profile(name))


def _configuration(path: str) -> Manifest:
    objects = list(read_manifests([path]))
    found = [each for each in objects if each.kind == _KIND]
    if len(found) > 1:
        raise found[1].error(f"a second {_KIND}; give the one that kube-scheduler runs with")
    if not found:
        kinds = some(sorted({each.kind for each in objects})) or "nothing"
        raise InputError(
            f"{source_name(path)}: holds {kinds}, but no {_KIND}; "
            "give the file that is kube-scheduler's --config"
        )
    return found[0]


def _profile(profile: Manifest, managed: list[str]) -> Profile:
    fit = _arguments(profile, "NodeResourcesFit")
    listed = _texts(fit, "ignoredResources")
    spreads = _arguments(profile, "PodTopologySpread").parts("defaultConstraints")
    return Profile(
        profile.get("schedulerName", "") or "default-scheduler",
        _terms(_arguments(profile, "NodeAffinity").part("addedAffinity")),
        # kube-scheduler puts the extenders' list in place of the profile's; it does not join them.
        tuple(sorted(set(managed or listed))),
        tuple(sorted(set(_texts(fit, "ignoredResourceGroups")))),
        any(each.get("whenUnsatisfiable", "") == "DoNotSchedule" for each in spreads),
    )


def _arguments(profile: Manifest, plugin: str) -> Manifest:
    entries = [each for each in profile.parts("pluginConfig") if each.get("name", "") == plugin]
    if len(entries) > 1:
        raise profile.error(f"{profile.path}pluginConfig names {plugin} twice")
    return entries[0].part("args") if entries else Manifest({}, profile.origin)


def _terms(affinity: Manifest) -> tuple[Term, ...] | None:
    if not affinity.has(_REQUIRED):
        return None
    return tuple(
        Term(_requirements(term, "matchExpressions"), _requirements(term, "matchFields"))
        for term in affinity.part(_REQUIRED).parts("nodeSelectorTerms")
    )


def _requirements(term: Manifest, key: str) -> tuple[Requirement, ...]:
    expressions = [
        Expression(each.get("key", ""), each.get("operator", ""), _texts(each, "values"))
        for each in term.parts(key)
    ]
    problems: list[str] = []
    requirements = read_requirements(expressions, NODE_OPERATORS, term.path + key, problems)
    if problems:
        raise term.error(problems[0])
    return requirements


def _texts(part: Manifest, key: str) -> list[str]:
    texts = part.get(key, [])
    for index, text in enumerate(texts):
        if not isinstance(text, str):
            raise part.error(f"{part.path}{key}[{index}] is not a string; put it in quotes")
    part.encode(texts)  # What cannot be encoded could not be recorded.
    return texts
