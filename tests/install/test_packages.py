"""The wheel, and an install from a git URL, work on every supported Python."""

import shutil
import sys
import sysconfig
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.install.pythons import RUNNING, find_python
from tests.install.shell import sh

VERSIONS = ("3.11", "3.12", "3.13")


def install(venv, *arguments):
    sh(sys.executable, "-m", "pip", "--python", venv, "install", "--no-compile", *arguments)


def install_wheel(python, venv, wheel):
    sh(python, "-m", "venv", "--without-pip", venv)
    if python == sys.executable:
        # The tests' own install has the dependencies for this Python, so borrow them.
        # A folder's own .pth files are not followed, which keeps the checkout out of reach.
        borrowed = venv / "lib" / f"python{RUNNING}" / "site-packages" / "borrowed.pth"
        borrowed.write_text(sysconfig.get_path("purelib"))
        install(venv, "--ignore-installed", "--no-deps", wheel)
    else:
        install(venv, wheel)
    return venv


@pytest.fixture(scope="module")
def wheel(repository, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    sh("git", "clone", repository, folder / "source")
    sh(sys.executable, "-m", "pip", "wheel", "--no-deps", "./source", cwd=folder)
    [built] = folder.glob("*.whl")
    return built


@pytest.fixture(scope="module")
def venvs(wheel, tmp_path_factory):
    """By version. They are filled side by side, since the dependencies take most of the time."""
    folder = tmp_path_factory.mktemp("venvs")
    with ThreadPoolExecutor() as pool:
        installs = {
            version: pool.submit(install_wheel, python, folder / version, wheel)
            for version in VERSIONS
            if (python := find_python(version))
        }
    yield installs
    shutil.rmtree(folder)


@pytest.fixture(params=VERSIONS)
def venv(request, venvs):
    if request.param not in venvs:
        pytest.skip(f"no python{request.param} on PATH or under pyenv")
    return venvs[request.param].result()


def test_wheel_holds_every_file_of_the_package_and_nothing_else(wheel, repository):
    with zipfile.ZipFile(wheel) as archive:
        packed = {name for name in archive.namelist() if ".dist-info/" not in name}
    assert packed == set(sh("git", "-C", repository, "ls-files", "extender").split())


def test_wheel_serves_and_replays(venv, serve_and_replay):
    serve_and_replay(venv / "bin" / "gang-extender")


def test_install_from_a_git_url_serves_and_replays(venv, repository, serve_and_replay):
    install(venv, "--force-reinstall", "--no-deps", f"git+{repository.as_uri()}")
    serve_and_replay(venv / "bin" / "gang-extender")
