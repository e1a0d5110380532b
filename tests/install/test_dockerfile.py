"""The Dockerfile's own commands, run in a folder that stands for the image. No image is built.

They run on the image's version of Python, if this machine has it.
"""

import json
import os
import re
import shutil
import sys
from pathlib import Path

from tests.install.pythons import find_python
from tests.install.shell import sh
from tests.manifests.shipped import container, read


class Stage:
    """Each method does what the instruction of its name does, under `root`."""

    def __init__(self, root, image, context, earlier):
        self.python = find_python(re.match(r"python:([\d.]+)", image)[1]) or sys.executable
        self.root = self.folder = root
        self.context = context
        self.earlier = earlier
        self.path = ""
        root.mkdir()

    def workdir(self, path):
        self.folder = Path(self._rooted(path))
        self.folder.mkdir(parents=True)

    def copy(self, text):
        *sources, target = text.split()
        if sources[0].startswith("--from="):
            # A venv works only at the path where it was made, so this copy is a link.
            [source] = sources[1:]
            assert source == target
            link = Path(self._rooted(target))
            link.parent.mkdir(parents=True)
            link.symlink_to(self.earlier[sources[0].removeprefix("--from=")]._rooted(source))
            return
        sent = (self.context / ".dockerignore").read_text().split()
        for source in sources:
            assert f"!{source}" in sent, f".dockerignore keeps {source} from the build"
            copy = shutil.copytree if (self.context / source).is_dir() else shutil.copy
            copy(self.context / source, self.folder / target)

    def run(self, command):
        command = re.sub(r"(?<!\S)python(?= )", str(self.python), self._rooted(command))
        # Compiling thousands of modules that are never imported proves nothing.
        environment = {**os.environ, "PIP_COMPILE": "false"}
        sh("sh", "-c", command, cwd=self.folder, env=environment)

    def env(self, text):
        self.path = self._rooted(text).removeprefix("PATH=").removesuffix(":$PATH")

    def user(self, text):
        self.uid = int(text.partition(":")[0])

    def entrypoint(self, text):
        self.program, *self.arguments = json.loads(text)

    def cmd(self, text):
        self.default_arguments = json.loads(text)

    def _rooted(self, text):
        return re.sub(r"(?<![^\s=])/", f"{self.root}/", text)


def build(context, folder):
    stages = {}
    for line in filter(None, (context / "Dockerfile").read_text().splitlines()):
        instruction, _, text = line.partition(" ")
        if instruction == "FROM":
            name = text.partition(" AS ")[2] or "final"
            stage = stages[name] = Stage(folder / name, text, context, stages)
        else:
            getattr(stage, instruction.lower())(text)
    return stage


def test_what_the_dockerfile_installs_and_starts_serves_and_replays(
    repository, tmp_path, serve_and_replay
):
    image = build(repository, tmp_path)
    [deployment] = read("scheduler/deployment.yaml")
    assert image.uid == deployment["spec"]["template"]["spec"]["securityContext"]["runAsUser"]
    assert image.default_arguments == container(deployment, "extender")["args"][:1] == ["serve"]
    serve_and_replay(shutil.which(image.program, path=image.path), *image.arguments)
