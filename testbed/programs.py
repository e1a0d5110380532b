"""Finding the stock etcd, Kubernetes programs and Helm, and installing them from conda-forge."""

import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

VERSION = "1.34.3"
NEEDED = ("etcd", "kube-apiserver", "kube-scheduler")
INSTALLERS = ("micromamba", "mamba", "conda")
INSTALLS = Path(__file__).resolve().parent.parent / ".k8s"


class Unavailable(Exception):
    """A program is not here and cannot be installed."""


@dataclass(frozen=True)
class Programs:
    search_path: str

    def __getitem__(self, name: str) -> str:
        found = shutil.which(name, path=self.search_path)
        if found is None:
            raise Unavailable(f"{name} is in neither $K8S_BIN nor PATH")
        return found

    def missing(self, names: Iterable[str] = NEEDED) -> list[str]:
        return [name for name in names if not shutil.which(name, path=self.search_path)]


def find() -> Programs:
    """The programs in $K8S_BIN or on PATH, else those of conda-forge."""
    return _find(NEEDED, lambda: install(VERSION))


def find_helm() -> str:
    """As `find`. It is installed apart, since most tests and the demo do without it."""
    return _find(["helm"], lambda: _install("helm", ["helm"], ["kubernetes-helm"]))["helm"]


def install(version: str) -> Programs:
    """The programs of one Kubernetes version, installed under .k8s/ unless they are there."""
    return _install(version, NEEDED, [f"kubernetes-server={version}", "kubernetes-client", "etcd"])


def _find(names: Sequence[str], otherwise: Callable[[], Programs]) -> Programs:
    folders = (os.environ.get("K8S_BIN"), os.environ.get("PATH"))
    programs = Programs(os.pathsep.join(filter(None, folders)))
    if not (missing := ", ".join(programs.missing(names))):
        return programs
    try:
        return otherwise()
    except Unavailable as error:
        raise Unavailable(f"{missing} not found in $K8S_BIN or PATH, and {error}") from None


def _install(folder: str, names: Sequence[str], packages: Sequence[str]) -> Programs:
    prefix = INSTALLS / folder
    programs = Programs(str(prefix / "bin"))
    if not programs.missing(names):
        return programs
    installer = next(filter(shutil.which, INSTALLERS), None)
    if installer is None:
        raise Unavailable("there is no micromamba, mamba or conda to install with")
    print(f"Installing {', '.join(packages)} from conda-forge in {prefix}", file=sys.stderr)
    shutil.rmtree(prefix, ignore_errors=True)  # what an interrupted install left
    command = [installer, "create", "--yes", "--quiet", "--prefix", str(prefix)]
    command += ["--override-channels", "--channel", "conda-forge", *packages]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if done.returncode or programs.missing(names):
        cause = " ".join((done.stderr or done.stdout).split())[-300:]
        raise Unavailable(f"{installer} could not install {', '.join(packages)}: {cause}")
    return programs
