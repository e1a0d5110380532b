"""The alert rules and the dashboard ask only for series and labels that the extender serves."""

import json
import re

from testbed.objects import GPU, gang_queue, members, nodes, pod_group
from tests.e2e.scraping import samples
from tests.manifests.shipped import MANIFESTS, read

DASHBOARD = json.loads((MANIFESTS / "helm/files/dashboard.json").read_text())
FROM_PROMETHEUS = {"job", "instance"}
MATCHER = r'(\w+)(=~|!=|=)"(.*?)"'
GROUPING = r"\bby \((.*?)\)"
OPERATORS = {"and", "or", "unless"}


def queries():
    """Each expression, with the labels that the text beside it shows."""
    [alerts] = read("alerts.yaml")
    for rule in (rule for group in alerts["groups"] for rule in group["rules"]):
        yield rule["expr"], re.findall(r"\$labels\.(\w+)", str(rule["annotations"]))
    for target in (target for panel in DASHBOARD["panels"] for target in panel["targets"]):
        yield target["expr"], re.findall(r"\{\{(\w+)\}\}", target["legendFormat"])
    for variable in DASHBOARD["templating"]["list"]:
        if variable["type"] == "query":
            selector, label = re.fullmatch(
                r"label_values\((.*), (\w+)\)", variable["query"]
            ).groups()
            yield selector, [label]


def selectors(expression):
    """Each metric's name with its matchers. Any word that is no function or operator is a name."""
    rest = re.sub(rf"{GROUPING}|\[.*?\]( offset \w+)?", "", expression)
    for name, matchers in re.findall(r"(?:\b([a-z_]\w*)\b(?! *\()|(?=\{))(\{.*?\})?", rest):
        if name not in OPERATORS:
            yield re.findall(MATCHER, matchers) + [("__name__", "=", name)] * bool(name)


def faults(expression, shown, served):
    variables = {f"${variable['name']}" for variable in DASHBOARD["templating"]["list"]}
    grouped = set(re.findall(r"\w+", " ".join(re.findall(GROUPING, expression))))
    if not (found := list(selectors(expression))):
        yield "no metric"
    if grouped and not grouped.issuperset(shown):
        yield f"the grouping drops one of {shown}"
    for matchers in found:
        [names] = (value.split("|") for label, _, value in matchers if label == "__name__")
        for name in names:
            series = [sample.labels for sample in served if sample.name == name]
            if not series:
                yield f"no {name}"
            for label in {*grouped, *shown, *(label for label, *_ in matchers)} - {"__name__"}:
                if label not in FROM_PROMETHEUS.union(*series):
                    yield f"no {name} has {label}"
            for label, _, values in matchers:
                known = variables | {labels.get(label) for labels in series}
                if label != "__name__" and not known.issuperset(values.split("|")):
                    yield f"no {name} has {label}={values}"


def test_every_query_names_real_metrics_labels_and_values(rig):
    # Some series appear only with a queue, with room that is held, and with a refusal.
    rig.create(*nodes(2), gang_queue("team", 8, 16, namespaces=["default"]))
    rig.create(pod_group("spark", 1, minResources={GPU: "16"}), *members("spark", 1, gpus=8))
    rig.expect("spark", 1)
    rig.create(*(lacking := members("no-group", 1)))
    rig.refused(*lacking, "does not exist")
    served = samples(rig)

    found = {expression: list(faults(expression, shown, served)) for expression, shown in queries()}
    assert {expression: faults for expression, faults in found.items() if faults} == {}
    for mistaken in (
        "sum(gangs)",
        'gang_extender_gangs{phase="split"}',
        'gang_extender_gangs{state=~"split|stuck"}',
        'gang_extender_gangs{job="$undeclared"}',
        "sum by (queue) (gang_extender_gangs)",
        "gang_extender_gangs unless rate(gang_extender_releases[5m])",
    ):
        assert list(faults(mistaken, [], served)), mistaken
