"""The annotation by which Cluster Autoscaler ignores a pod until the pod is that old."""

from extender.core.api.records import Labels, ScaleUp

DELAY = "cluster-autoscaler.kubernetes.io/pod-scale-up-delay"
OUR_DELAY = "876543h21m"
"""A century, in digits that nobody else would choose. Pods keep it through an upgrade."""


def delayed_by(annotations: Labels) -> ScaleUp:
    if DELAY not in annotations:
        return ScaleUp.NOBODY
    return ScaleUp.WE if annotations[DELAY] == OUR_DELAY else ScaleUp.USER
