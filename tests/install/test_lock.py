"""requirements.lock, from which the image is built. Its first lines say how to renew it."""

import configparser
import re
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).resolve().parents[2]
LOCK = (ROOT / "requirements.lock").read_text()
ENTRIES = re.sub(r"(?m)^ *#.*\n", "", LOCK).replace("\\\n", "").splitlines()


def declared():
    setup = configparser.ConfigParser()
    setup.read(ROOT / "setup.cfg")
    return list(map(Requirement, setup["options"]["install_requires"].strip().splitlines()))


def locked_for_the_image():
    [python] = set(re.findall(r"FROM python:([\d.]+)", (ROOT / "Dockerfile").read_text()))
    image = {
        "python_version": python,
        "python_full_version": f"{python}.0",
        "sys_platform": "linux",
    }
    pins = (Requirement(entry.partition("--hash")[0].strip()) for entry in ENTRIES)
    return {
        canonicalize_name(pin.name): str(pin.specifier).removeprefix("==")
        for pin in pins
        if not pin.marker or pin.marker.evaluate(image)
    }


@pytest.mark.parametrize("requirement", declared(), ids=str)
def test_lock_satisfies_setup_cfg_on_the_images_python(requirement):
    assert locked_for_the_image()[canonicalize_name(requirement.name)] in requirement.specifier


def test_lock_gives_each_package_one_version_and_its_hashes_and_names_no_index():
    for entry in ENTRIES:
        assert re.fullmatch(r"[-\w]+==[\w.]+( ; .*?)?( +--hash=sha256:\w{64})+", entry), entry
    assert "://" not in LOCK
