"""`--scheduler-config`."""

import json

import click
import pytest
import yaml
from click.testing import CliRunner

from extender.cli.settings import decision_options
from extender.core.api.records import Requirement, Term
from extender.core.api.settings import Profile

HEAD = "apiVersion: kubescheduler.config.k8s.io/v1\nkind: KubeSchedulerConfiguration\n"
PROFILES = """
profiles:
  - schedulerName: plain
  - schedulerName: gangs
    pluginConfig:
      - name: NodeAffinity
        args:
          addedAffinity:
            requiredDuringSchedulingIgnoredDuringExecution:
              nodeSelectorTerms:
                - matchExpressions: [{key: pool, operator: In, values: [gpu]}]
                - matchFields: [{key: metadata.name, operator: NotIn, values: [node-0]}]
      - name: NodeResourcesFit
        args: {ignoredResources: [a.io/x], ignoredResourceGroups: [b.io]}
"""
EXTENDERS = """
extenders:
  - managedResources: [{name: c.io/y, ignoredByScheduler: true}, {name: c.io/z}]
"""
TERMS = (
    Term(labels=(Requirement("pool", "In", ("gpu",)),)),
    Term(fields=(Requirement("metadata.name", "NotIn", ("node-0",)),)),
)
GANGS = Profile("gangs", TERMS, ("a.io/x",), ("b.io",))


def invoke(*flags):
    command = click.command()(decision_options(lambda overrides: overrides))
    return CliRunner().invoke(command, flags, standalone_mode=False)


@pytest.fixture
def given(tmp_path):
    def given(content):
        file = tmp_path / "config.yaml"
        file.write_bytes(content.encode() if isinstance(content, str) else content)
        return invoke("--scheduler-config", str(file))

    return given


def test_without_the_flag_a_recordings_own_profiles_stand():
    assert invoke().return_value == {}


@pytest.mark.parametrize(
    "content",
    [
        HEAD + PROFILES,
        (HEAD + PROFILES).replace("\n", "\r\n").encode("utf-16"),
        json.dumps(yaml.safe_load(HEAD + PROFILES)).encode("utf-8-sig"),
        f"kind: Namespace\n---\n{HEAD}{PROFILES}---\n",
    ],
    ids=["YAML", "from PowerShell", "JSON", "among others"],
)
def test_only_profiles_that_change_the_fit_are_kept(given, content):
    assert given(content).return_value == {"profiles": (GANGS,)}


def test_preferred_affinity_changes_nothing(given):
    assert given(HEAD + PROFILES.split("required")[0] + "preferred: []").return_value == {
        "profiles": ()
    }


def test_resources_that_extenders_manage_replace_those_of_every_profile(given):
    assert given(HEAD + PROFILES + EXTENDERS).return_value["profiles"] == (
        Profile("gangs", TERMS, ("c.io/y",), ("b.io",)),
        Profile("plain", None, ("c.io/y",)),
    )


@pytest.mark.parametrize("profiles", ["", "profiles: [{}]"])
def test_profile_without_a_name_is_the_default_schedulers(given, profiles):
    [profile] = given(HEAD + profiles + EXTENDERS).return_value["profiles"]
    assert profile == Profile("default-scheduler", None, ("c.io/y",))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "holds no Kubernetes object"),
        ("kind: ConfigMap", "holds ConfigMap, but no KubeSchedulerConfiguration"),
        (f"{HEAD}---\n{HEAD}", "line 4: a second KubeSchedulerConfiguration"),
        (HEAD + "profiles: [", "not valid YAML"),
        (HEAD + "profiles: gangs", 'profiles "gangs" is not a list'),
        (HEAD + "profiles: [{}, {}]", "two profiles are named default-scheduler"),
        (HEAD + PROFILES + "      - name: NodeAffinity", "names NodeAffinity twice"),
        (HEAD + PROFILES.replace("NotIn", "Not"), 'matchFields operator "Not" is not one of'),
        (HEAD + PROFILES.replace("[gpu]", "[true]"), "values[0] is not a string; put it in quotes"),
    ],
)
def test_unusable_file_is_named_with_the_cause(given, content, cause):
    error = given(content).exception
    assert isinstance(error, click.BadParameter)
    assert "config.yaml" in error.message
    assert cause in error.message


def test_missing_file_is_named(tmp_path):
    error = invoke("--scheduler-config", str(tmp_path / "none.yaml")).exception
    assert error.message.endswith("none.yaml: No such file or directory")


@pytest.mark.parametrize(("when", "is_hard"), [("DoNotSchedule", True), ("ScheduleAnyway", False)])
def test_only_a_hard_default_spread_counts(given, when, is_hard):
    args = {"defaultConstraints": [{"maxSkew": 1, "topologyKey": "a", "whenUnsatisfiable": when}]}
    profiles = [{"pluginConfig": [{"name": "PodTopologySpread", "args": args}]}]
    found = given(HEAD + yaml.safe_dump({"profiles": profiles})).return_value["profiles"]
    assert found == (Profile("default-scheduler", spreads_by_default=True),) * is_hard
