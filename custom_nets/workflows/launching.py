"""Running a bundle's config in a process of its own, as a user would."""

import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from custom_nets.errors import InputError


def run_bundle(run_id: str, configs: Sequence[Path], output_dir: Path) -> None:
    """Later configs override earlier ones. The run's own messages go to this process's output."""
    files = repr([str(path.absolute()) for path in configs])
    command = [sys.executable, "-m", "monai.bundle", "run", run_id, "--config_file", files]
    if subprocess.run([*command, "--output_dir", repr(str(output_dir.absolute()))]).returncode:
        raise InputError(f"The {run_id} in {output_dir} stopped; its message is above. Repeat the command to resume.")
