"""What the Helm chart renders: by default the same as the kustomize manifests."""

import json
import os
import subprocess

import pytest
import yaml

from extender import __version__
from testbed.programs import VERSION
from testbed.rig import run
from tests.manifests.helm import CHART, Helm, Refused
from tests.manifests.shipped import MANIFESTS, container, read

DEPLOYMENT = "Deployment", "gang-scheduler"
CONFIG = "ConfigMap", "gang-scheduler-config"


def by_name(text):
    return {(one["kind"], one["metadata"]["name"]): one for one in yaml.safe_load_all(text) if one}


@pytest.fixture
def helm(tmp_path):
    return Helm(tmp_path)


@pytest.fixture
def render(helm, tmp_path):
    def render(version=VERSION, namespace="gang-extender", **values):
        (file := tmp_path / "values.json").write_text(json.dumps(values))
        where = f"--namespace={namespace}", f"--kube-version={version}"
        return by_name(helm("template", "gangs", CHART, *where, "--values", file))

    return render


@pytest.mark.parametrize("volcano_status", [False, True])
def test_chart_renders_what_kustomize_does(volcano_status, render, programs, tmp_path):
    base = os.path.relpath(MANIFESTS, tmp_path)
    overlay = {"resources": [base], "components": [f"{base}/volcano-status"] * volcano_status}
    (tmp_path / "kustomization.yaml").write_text(yaml.safe_dump(overlay))
    text = subprocess.check_output([programs["kubectl"], "kustomize", tmp_path], text=True)
    # Each has its own way to replace the pods when the configuration changes.
    [hashed] = (name for kind, name in by_name(text) if kind == "ConfigMap")
    kustomized = by_name(text.replace(hashed, CONFIG[1]))
    charted = render(extender={"volcanoStatus": volcano_status})
    del charted[DEPLOYMENT]["spec"]["template"]["metadata"]["annotations"]["checksum/config"]

    del kustomized["Namespace", "gang-extender"]
    for (kind, _), one in charted.items():
        if kind == "CustomResourceDefinition":
            assert one["metadata"].pop("annotations") == {"helm.sh/resource-policy": "keep"}
    for objects in kustomized, charted:
        objects[CONFIG]["data"] = {k: yaml.safe_load(v) for k, v in objects[CONFIG]["data"].items()}
    assert charted == kustomized


def test_chart_has_the_products_version_and_passes_helms_lint(helm):
    [chart] = read("helm/Chart.yaml")
    assert chart["version"] == chart["appVersion"] == __version__
    helm("lint", "--strict", CHART, f"--kube-version={VERSION}")


@pytest.mark.parametrize(
    ("version", "given", "tag"),
    [
        ("v1.29.15-eks-5d4a308", "", "v1.29.15"),
        ("v1.33.5-gke.1080000", "", "v1.33.5"),
        ("v1.31.4+k3s1", "", "v1.31.4"),
        ("v1.32.1-aliyun.1+abc", "", "v1.32.1"),
        ("v1.34.3", "v1.33.5", "v1.33.5"),
    ],
)
def test_schedulers_tag_is_the_clusters_version_less_any_suffix(version, given, tag, render):
    deployment = render(version, scheduler={"image": {"tag": given}})[DEPLOYMENT]
    assert container(deployment, "scheduler")["image"] == f"registry.k8s.io/kube-scheduler:{tag}"


def test_other_scheduler_names_reach_both_containers_and_replace_the_pods(render):
    def checksum(objects):
        return objects[DEPLOYMENT]["spec"]["template"]["metadata"]["annotations"]["checksum/config"]

    objects = render(schedulerNames=["gang-scheduler", "123"])
    args = container(objects[DEPLOYMENT], "extender")["args"]
    names = [word for word in args if word.startswith("--scheduler-name=")]
    assert names == ["--scheduler-name=gang-scheduler", "--scheduler-name=123"]
    printed = run("scheduler-config", "--url=http://127.0.0.1:8888", *names).stdout
    assert yaml.safe_load(objects[CONFIG]["data"]["config.yaml"]) == yaml.safe_load(printed)
    assert checksum(objects) != checksum(render())


def test_values_reach_the_pod_as_they_were_written(render):
    odd = ["--topology-levels=a,b", "--x=#: {{ y }}\n'\""]
    claim = {"persistentVolumeClaim": {"claimName": "recordings"}}
    placing = {"tolerations": [{"operator": "Exists"}], "imagePullSecrets": [{"name": "pull"}]}
    image = {"repository": "registry.example.com:5000/ml/gangs", "tag": "1"}
    deployment = render(
        extender={"extraArgs": odd, "directBind": False, "image": image},
        scheduler={"extraArgs": ["-v=4"]},
        record={"enabled": True, "volume": claim},
        **placing,
    )[DEPLOYMENT]
    pod, extender = deployment["spec"]["template"]["spec"], container(deployment, "extender")
    assert extender["args"][-2:] == odd and "--direct-bind" not in extender["args"]
    assert extender["image"] == "registry.example.com:5000/ml/gangs:1"
    assert container(deployment, "scheduler")["args"][-1] == "-v=4"
    assert {"name": "recordings", **claim} in pod["volumes"]
    assert pod["securityContext"]["fsGroup"] == pod["securityContext"]["runAsGroup"]
    assert placing.items() <= pod.items()


def test_monitoring_has_the_alerts_and_the_dashboard_and_scrapes_the_status_port(render):
    on = {"enabled": True, "labels": {"release": "prometheus"}}
    objects = render(podMonitor=on, alerts=on, dashboard=on)
    monitor, rules = (objects[kind, "gang-scheduler"] for kind in ("PodMonitor", "PrometheusRule"))
    board = objects["ConfigMap", "gang-scheduler-dashboard"]
    assert [rules["spec"]] == read("alerts.yaml")
    assert board["data"] == {"gang-extender.json": (CHART / "files/dashboard.json").read_text()}
    assert monitor["spec"]["selector"] == objects[DEPLOYMENT]["spec"]["selector"]
    [port] = container(objects[DEPLOYMENT], "extender")["ports"]
    assert monitor["spec"]["podMetricsEndpoints"] == [{"port": port["name"]}]
    assert monitor["metadata"]["labels"] == rules["metadata"]["labels"] == on["labels"]
    assert board["metadata"]["labels"] == {"grafana_dashboard": "1", **on["labels"]}


@pytest.mark.parametrize(
    ("values", "named"),
    [
        ({"replica": 3}, "replica"),
        ({"extender": {"extraArgs": "--no-status"}}, "extraArgs"),
        ({"extender": {"image": {"repository": "gangs:1"}}}, "repository"),
        ({"scheduler": {"image": {"tag": 1.3}}}, "tag"),
        ({"schedulerNames": []}, "schedulerNames"),
        ({"schedulerNames": ["default-scheduler"]}, "schedulerNames"),
        ({"record": {"volume": {"claimName": "recordings"}}}, "volume"),
        ({"viewers": [{"kind": "Team", "name": "ml"}]}, "kind"),
        ({"viewers": [{"kind": "Group", "name": "ml"}], "namespace": "kube-system"}, "every pod"),
        ({"version": "v1.28.9"}, "1.29"),
    ],
)
def test_mistake_is_refused_by_name(values, named, render):
    with pytest.raises(Refused, match=named):
        render(**values)
