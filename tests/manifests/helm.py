"""Running Helm on the chart."""

import os
import subprocess

import pytest

import testbed.programs
from tests.manifests.shipped import MANIFESTS

CHART = MANIFESTS / "helm"


class Refused(Exception):
    """With Helm's words."""


class Helm:
    """Without Helm the test skips, or with $REQUIRE_K8S fails."""

    def __init__(self, home, *flags):
        try:
            self._program = testbed.programs.find_helm()
        except testbed.programs.Unavailable as error:
            (pytest.fail if os.environ.get("REQUIRE_K8S") else pytest.skip)(str(error))
        self._flags = flags
        # Neither the user's cluster nor their Helm settings.
        self._env = {"HOME": str(home), "KUBECONFIG": os.devnull}

    def __call__(self, *arguments):
        command = [self._program, *map(str, arguments), *self._flags]
        done = subprocess.run(command, capture_output=True, text=True, timeout=120, env=self._env)
        if done.returncode:
            raise Refused(done.stderr or done.stdout)
        return done.stdout
