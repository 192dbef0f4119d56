import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from custom_nets.cli.main import app
from tests.support import ROOT

PAGES = [page for page in sorted((ROOT / "docs").glob("*.md")) if "```sh" in page.read_text()]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_the_manuals_commands_run(page, tmp_path):
    for folder in ("samples", "bundles", "studies"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    for language, block in re.findall(r"```(sh|python)\n(.*?)```", page.read_text(), re.DOTALL):
        if language == "sh" or "custom_nets" in block:
            command = ["bash", "-ec", block] if language == "sh" else [sys.executable, "-c", block]
            subprocess.run(command, cwd=tmp_path, env=environment, check=True)


def test_every_link_in_the_manual_leads_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("bundles/*/docs/README.md")]:
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            linked = page.parent / target if target else page
            assert linked.exists(), (page, target)
            if anchor:
                assert f"# {anchor.replace('-', ' ')}\n" in linked.read_text().lower(), (page, anchor)


def test_every_command_has_help_with_an_example():
    def commands(command):
        yield command
        for child in getattr(command, "commands", {}).values():
            yield from commands(child)

    found = list(commands(app))
    assert len(found) == 12
    assert [command.name for command in found if not (command.help and "Example: dermseg" in command.epilog)] == []
