"""The manifests agree with the code."""

import inspect
import re
from types import SimpleNamespace

import yaml

from extender import __version__
from extender.cli import serve
from extender.core.api.records import Dialect, GroupStatus, QueueSource, QueueStatus, Ref
from extender.kube.resources import GROUPS, watched
from extender.kube.writes import Writes
from extender.server import binder
from extender.server.worker import GRACE
from testbed.programs import VERSION
from testbed.rig import run
from tests.manifests.shipped import MANIFESTS, container, granted, needed, read

[DEPLOYMENT] = read("scheduler/deployment.yaml")
[CONFIG] = read("scheduler/config.yaml")
POD = DEPLOYMENT["spec"]["template"]["spec"]


def serve_flags():
    _serve, *words = container(DEPLOYMENT, "extender")["args"]
    words = [word.replace("$(NAMESPACE)", "ours") for word in words]
    [mount] = container(DEPLOYMENT, "extender")["volumeMounts"]
    words = [word.replace(mount["mountPath"], str(MANIFESTS / "scheduler")) for word in words]
    return serve.command.make_context("serve", words).params


def permissions_for(write):
    lines = []

    def call(method, path, body, **_):
        lines.append(f"{method} {path}")
        return b"{}"

    write(Writes(SimpleNamespace(call=call)))
    return set(map(needed, lines))


def write_status(writes, dialect):
    writes.status(Ref("ml", "train", "uid", dialect), GroupStatus("Running"))


def test_scheduler_configuration_is_what_scheduler_config_prints_for_the_extenders_flags():
    flags = serve_flags()
    names = (f"--scheduler-name={name}" for name in flags["scheduler_names"])
    printed = run("scheduler-config", f"--url=http://{flags['bind']}", *names)
    assert yaml.safe_load(printed.stdout) == CONFIG
    assert flags["scheduler_names"] == ("gang-scheduler", "scheduler-plugins-scheduler")


def test_extender_reads_the_configuration_that_its_scheduler_runs_with():
    extender, scheduler = container(DEPLOYMENT, "extender"), container(DEPLOYMENT, "scheduler")
    [config] = (word for word in scheduler["args"] if word.startswith("--config="))
    assert config.replace("--", "--scheduler-", 1) in extender["args"]
    assert extender["volumeMounts"] == scheduler["volumeMounts"]


def test_extender_follows_the_lease_that_its_scheduler_bids_for():
    assert serve_flags()["follow_lease"] == ("ours", CONFIG["leaderElection"]["resourceName"])


def test_extender_answers_its_schedulers_probes_and_keeps_the_verbs_from_the_pods_address():
    flags, scheduler = serve_flags(), container(DEPLOYMENT, "scheduler")
    assert f"--secure-port={flags['scheduler_port']}" in scheduler["args"]
    for probe in "readinessProbe", "livenessProbe":
        assert scheduler[probe]["httpGet"]["port"] == flags["status_bind"].port
    assert flags["bind"].host == "127.0.0.1"


def test_hung_extender_has_stopped_trusting_the_lease_before_its_scheduler_gives_that_up():
    """Else it could wake and write beside the next leader."""
    scheduler = container(DEPLOYMENT, "scheduler")
    assert "lease-duration" not in str(scheduler) and "leaseDuration" not in str(CONFIG)
    probe, kube_schedulers_default = scheduler["livenessProbe"], 15
    between_tries = max(probe["periodSeconds"], probe["timeoutSeconds"])
    hung_for = (probe["failureThreshold"] - 1) * between_tries + probe["timeoutSeconds"]
    assert hung_for > kube_schedulers_default


def test_viewers_role_allows_only_what_the_plugin_asks():
    [role] = read("scheduler/viewer-role.yaml")
    lease = "get", "coordination.k8s.io", "leases"
    assert granted(role) == {lease, ("list", "", "pods"), ("get", "", "pods/proxy")}


def test_gangs_are_bound_directly_beside_a_scheduler_that_has_only_stock_plugins():
    assert serve_flags()["direct_bind"]
    assert container(DEPLOYMENT, "scheduler")["image"] == "registry.k8s.io/kube-scheduler"
    assert all(profile.keys() == {"schedulerName"} for profile in CONFIG["profiles"])


def test_extenders_role_allows_exactly_what_it_can_ask():
    def write_everything(writes):
        pod = Ref("ml", "train-0", "uid")
        writes.bind(pod, "node-0")
        writes.wake(pod)
        writes.wake(pod, nominate="node-0")
        writes.evict(pod)
        writes.deallocate(pod, 1)
        writes.delay_scale_up(pod, True)
        writes.delay_scale_up(pod, False)
        writes.queue_status(Ref("", "red", "uid"), QueueStatus())
        writes.event(pod, "Waiting", "")
        for dialect in GROUPS.keys() - {Dialect.VOLCANO}:
            write_status(writes, dialect)

    ways = {name for name, _ in inspect.getmembers(Writes) if not name.startswith("_")}
    tried = {"bind", "wake", "evict", "deallocate", "event", "status"}
    assert ways == {*tried, "queue_status", "delay_scale_up"}, "try it above"
    reads = {
        needed(f"GET {resource.path()}{query}")
        for resource in watched(QueueSource)
        for query in ("", "?watch=true")
    }
    [role] = read("scheduler/extender-role.yaml")
    # No request names this, but from 1.36 the server asks for it when an allocation changes.
    implied = {("patch", "resource.k8s.io", "resourceclaims/binding")}
    assert granted(role) == reads | permissions_for(write_everything) | implied


def test_volcano_component_adds_exactly_what_writing_that_status_takes():
    [component] = read("volcano-status/kustomization.yaml")
    patch = next(one for one in component["patches"] if one["target"]["kind"] == "ClusterRole")
    added = {"rules": [change["value"] for change in yaml.safe_load(patch["patch"])]}
    assert granted(added) == permissions_for(lambda writes: write_status(writes, Dialect.VOLCANO))


def test_images_are_of_the_versions_that_are_tested():
    [kustomization] = read("scheduler/kustomization.yaml")
    tags = {image["name"]: image["newTag"] for image in kustomization["images"]}
    assert tags == {"gang-extender": __version__, "registry.k8s.io/kube-scheduler": f"v{VERSION}"}


def test_containers_cannot_write_to_their_images():
    assert all(one["securityContext"]["readOnlyRootFilesystem"] for one in POD["containers"])


def test_pod_outlasts_the_time_that_released_binds_get_to_finish():
    assert POD.get("terminationGracePeriodSeconds", 30) > GRACE


def test_stale_cache_alert_begins_where_admission_stops():
    [alerts] = read("alerts.yaml")
    rule = next(r for r in alerts["groups"][0]["rules"] if r["alert"] == "GangExtenderCacheStale")
    assert rule["expr"].endswith(f"> {serve_flags()['stale_after']}")


def test_alert_on_starts_outlasts_the_retries_of_a_binding():
    """Else each try at a binding that gets a 500 would pass for a start."""
    [alerts] = read("alerts.yaml")
    [rule] = (r for r in alerts["groups"][0]["rules"] if r["alert"] == "GangsFitButNoneStarts")
    ranges = r"gangs\S*\[(\d+)m.*releases_total\[(\d+)m\] offset (\d+)m.*failures_total\[(\d+)m"
    room, releases, offset, failures = map(int, re.search(ranges, rule["expr"]).groups())
    assert 60 * min(room, offset) > binder._PATIENCE
    assert failures == releases + offset
