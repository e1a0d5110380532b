"""Finding the other Pythons of this machine."""

import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

RUNNING = sysconfig.get_python_version()


def find_python(version):
    """On PATH or under pyenv. A shim on PATH may stand for a version that is not selected."""
    if version == RUNNING:
        return sys.executable
    name = f"python{version}"
    pyenv = Path(os.environ.get("PYENV_ROOT") or "~/.pyenv").expanduser()
    for python in filter(None, [shutil.which(name), *pyenv.glob(f"versions/*/bin/{name}")]):
        if subprocess.run([python, "-c", "import ensurepip"], capture_output=True).returncode == 0:
            return python
    return None
