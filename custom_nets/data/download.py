"""`dermseg data download`: the ISIC challenges' archives."""

from collections.abc import Iterator
from http import HTTPStatus
from pathlib import Path

import requests
from tqdm import tqdm

from custom_nets.archives import unpack
from custom_nets.errors import InputError
from custom_nets.files import exclusive

ADDRESS = "https://isic-archive.s3.amazonaws.com/challenges"
ARCHIVES = {
    "isic2016": [
        f"ISBI2016_ISIC_Part1_{split}_{kind}" for split in ("Training", "Test") for kind in ("Data", "GroundTruth")
    ],
    "isic2017": [
        f"ISIC-2017_{split}_{kind}"
        for split in ("Training", "Validation", "Test_v2")
        for kind in ("Data", "Part1_GroundTruth")
    ],
    "isic2018": [
        name
        for split in ("Training", "Validation", "Test")
        for name in (f"ISIC2018_Task1-2_{split}_Input", f"ISIC2018_Task1_{split}_GroundTruth")
    ],
}
LICENCES = {
    "isic2016": "ISIC 2016 is under CC0. Cite Gutman et al., arXiv 1605.01397.",
    "isic2017": "ISIC 2017 is under CC0. Cite Codella et al., arXiv 1710.05006.",
    "isic2018": "ISIC 2018's terms are in the LICENSE.txt and ATTRIBUTION.txt that come with its photos.",
}


def download(name: str, folder: Path, address: str = ADDRESS) -> Iterator[Path]:
    """Fetches and unpacks what `folder` lacks, and yields each archive's folder. Repeating it resumes."""
    if name not in ARCHIVES:
        raise InputError(f"The data sets are {', '.join(ARCHIVES)}, not {name!r}.")
    with exclusive(folder):
        for archive in ARCHIVES[name]:
            if not (folder / archive).exists():
                partial = folder / f".{archive}.zip"
                _fetch(f"{address.rstrip('/')}/{name.removeprefix('isic')}/{archive}.zip", partial)
                try:
                    unpack(partial, folder / archive)
                except InputError:
                    partial.unlink()  # So that the next try starts afresh.
                    raise
                partial.unlink()
            yield folder / archive


def _fetch(url: str, path: Path) -> None:
    have = path.stat().st_size if path.exists() else 0
    headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={have}-"} if have else {})
    try:
        with requests.get(url, headers=headers, stream=True, timeout=60) as response:
            if have and response.status_code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
                return
            response.raise_for_status()
            have = have if response.status_code == HTTPStatus.PARTIAL_CONTENT else 0
            total = have + int(response.headers.get("Content-Length", 0))
            bar = tqdm(desc=path.name[1:], total=total, initial=have, unit="B", unit_scale=True, disable=None)
            with path.open("ab" if have else "wb") as file, bar:
                for chunk in response.iter_content(2**16):
                    bar.update(file.write(chunk))
    except requests.RequestException as error:
        raise InputError(f"{url} could not be fetched: {error}. Run the same command again to resume.") from None
