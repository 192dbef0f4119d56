"""MONAI Label's own environment. Its declared dependencies do not resolve beside ours, so it is layered on top."""

import hashlib
import os
import shutil
import site
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

from filelock import FileLock

from custom_nets.errors import InputError
from custom_nets.files import cache_folder

MONAI_LABEL = "monailabel==0.8.5"
SERVER_PACKAGES = [
    "bcrypt",
    "cachetools",
    "dicomweb-client[gcp]",
    "expiring_dict",
    "fastapi",
    "girder-client",
    "highdicom",
    "httpx",
    "itk-io",
    "legacy-cgi",
    "passlib",
    "psutil",
    "pydantic-settings",
    "pyjwt",
    "pynrrd",
    "python-multipart",
    "requests-toolbelt",
    "schedule",
    "scikit-image",
    "setuptools",
    "shapely",
    "SimpleITK",
    "timeloop",
    "uvicorn",
    "watchdog",
]
# The real pydicom-seg needs pydicom 2, which cannot read what dermseg reads.
PYDICOM_SEG = '"""MONAI Label imports this, but calls it only for DICOMweb, which `dermseg label` does not serve."""\n'


def label_environment() -> Path:
    """The environment's folder, set up on first use. It sees our packages, so torch is not installed twice."""
    identity = repr([sys.prefix, sys.version, MONAI_LABEL, SERVER_PACKAGES])
    folder = cache_folder("label") / hashlib.sha256(identity.encode()).hexdigest()[:16]
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_suffix(".lock")):
        if not (folder / "ready").exists():
            print(f"Setting up MONAI Label in {folder}. That takes a few minutes, once.", flush=True)
            shutil.rmtree(folder, ignore_errors=True)
            _install(folder)
            (folder / "ready").touch()
    return folder


def python_of(folder: Path) -> Path:
    return _path(folder, "scripts") / ("python.exe" if os.name == "nt" else "python")


def _install(folder: Path) -> None:
    venv.create(folder, with_pip=True, symlinks=os.name != "nt")
    packages = _path(folder, "purelib")
    ours = [*site.getsitepackages(), *[site.getusersitepackages()] * bool(site.ENABLE_USER_SITE)]
    (packages / "zz_dermseg.pth").write_text("".join(f"import site; site.addsitedir({path!a})\n" for path in ours))
    (packages / "pydicom_seg.py").write_text(PYDICOM_SEG)
    for arguments in (SERVER_PACKAGES, ["--no-deps", MONAI_LABEL]):
        if subprocess.run([python_of(folder), "-m", "pip", "install", "--no-compile", *arguments]).returncode:
            raise InputError("MONAI Label could not be installed; pip's message is above. It needs the network once.")


def _path(folder: Path, name: str) -> Path:
    return Path(sysconfig.get_path(name, "venv", {"base": str(folder), "platbase": str(folder)}))
