"""The reference lists what the commands take, and every link in the manual leads somewhere."""

import re
from pathlib import Path

import pytest

from extender.cli import COMMANDS, main

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]


def prose(page):
    return re.sub(r"(?s)```.*?```", "", page.read_text())


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def documented(command):
    """The flags in the first column of each section whose heading or first line names it."""
    flags = set()
    for section in prose(ROOT / "docs" / "reference.md").split("\n## ")[1:]:
        heading, _, opening, *_ = section.splitlines()
        if f"`{command}`" in (opening if heading == "Decision flags" else heading):
            cells = " ".join(re.findall(r"(?m)^\| (.*?) \|", section))
            flags.update(re.findall(r"`(-[-a-z]+)", cells))
    return flags


@pytest.mark.parametrize("command", COMMANDS)
def test_reference_lists_exactly_the_flags_that_a_command_takes(command):
    parameters = main.get_command(None, command).params
    names = {name for each in parameters for name in (*each.opts, *each.secondary_opts)}
    assert documented(command) == {name for name in names if name.startswith("-")}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings_that_exist(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"
