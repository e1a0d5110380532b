import pytest

from extender.core.api.records import Use
from tests.objects.written import container, pod

TEMPLATE = {"name": "gpu", "resourceClaimTemplateName": "t"}


def mounting(claim):
    return [{"name": "data", "persistentVolumeClaim": {"claimName": claim}}]


def test_ephemeral_volume_s_claim_is_named_after_pod_and_volume():
    volumes = [*mounting("a"), {"name": "tmp", "ephemeral": {}}, {"name": "x", "emptyDir": {}}]
    assert pod(volumes=volumes).uses == (Use("volume", "a"), Use("ephemeral", "p-tmp"))


@pytest.mark.parametrize(
    ("entry", "statuses", "uses"),
    [
        ({"name": "gpu", "resourceClaimName": "c"}, [], [Use("device", "c")]),
        (TEMPLATE, [{"name": "other"}], [Use("template", "t")]),
        (TEMPLATE, [{"name": "gpu", "resourceClaimName": "p-x"}], [Use("generated", "p-x")]),
        (TEMPLATE, [{"name": "gpu"}], []),
        ({"name": "gpu", "source": {"resourceClaimName": "c"}}, [], [Use("template", "gpu")]),
    ],
)
def test_device_claim_is_named_generated_awaited_or_not_needed(entry, statuses, uses):
    record = pod(resourceClaims=[entry], status={"resourceClaimStatuses": statuses})
    assert list(record.uses) == uses


def test_request_for_a_device_class_is_a_use():
    main = container(cpu="1", **{"deviceclass.resource.kubernetes.io/gpu": "2"})
    assert pod(containers=[main]).uses == (Use("class", "gpu"),)


@pytest.mark.parametrize("phase", ["Succeeded", "Failed"])
def test_pod_that_has_ended_uses_nothing(phase):
    assert pod(volumes=mounting("a"), status={"phase": phase}).uses == ()


def test_pods_that_differ_only_in_their_claims_have_one_shape():
    one, other = (
        pod(volumes=mounting(name), resourceClaims=[{"name": "g", "resourceClaimName": name}])
        for name in "ab"
    )
    assert one.shape is other.shape
