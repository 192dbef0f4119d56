"""`dermseg label`: starts the server."""

import json
import os
import shutil
from pathlib import Path

from custom_nets.errors import InputError
from custom_nets.files import write_bytes
from custom_nets.imaging.pictures import SUFFIXES
from custom_nets.label.environment import label_environment, python_of
from custom_nets.networks.bundle import SHIPPED, Bundle

STATE = ".dermseg-label"  # Inside the studies folder: fine-tuned models, replaced labels and logs.
MAIN = b"from custom_nets.label.app import DermsegApp\n"


def serve(studies: Path, host: str, port: int, stock_app: bool) -> None:
    """Replaces this process with MONAI Label's server."""
    if not studies.is_dir():
        raise InputError(f"{studies} is not a folder. Give the folder that holds the photos.")
    studies, environment = studies.resolve(), label_environment()
    app, options = studies / STATE / ("monaibundle" if stock_app else "app"), []
    if stock_app:
        _copy_stock_app(environment, app)
        options = f"--conf models {','.join(SHIPPED)} --conf zoo_source local --conf sam2 false".split()
    else:
        write_bytes(app / "main.py", MAIN)

    patterns = [f"*{suffix}" for lower in (*SUFFIXES, ".nrrd") for suffix in (lower, lower.upper())]
    os.environ.update(DERMSEG_LABEL_HOST=host, MONAI_LABEL_DATASTORE_FILE_EXT=json.dumps(patterns))
    python = str(python_of(environment))
    command = [python, "-m", "monailabel.main", "start_server", "--app", str(app), "--studies", str(studies), *options]
    print(f"Starting MONAI Label at http://{host}:{port}", flush=True)
    os.chdir(app)
    os.execv(python, [*command, "--host", host, "--port", str(port), "--uvicorn_app", "custom_nets.label.server:app"])


def _copy_stock_app(environment: Path, app: Path) -> None:
    """The stock app trains its bundles in place, so it gets copies."""
    shutil.copytree(environment / "monailabel" / "sample-apps" / "monaibundle", app, dirs_exist_ok=True)
    for name in SHIPPED:
        if not (app / "model" / name).exists():
            shutil.copytree(Bundle.find(name).root, app / "model" / name, copy_function=shutil.copyfile)
