"""Training inside MONAI Label's stock `monaibundle` app, which sets no output folder and serves `models/model.pt`."""

import os
import time
from pathlib import Path

from custom_nets.files import PathLike
from custom_nets.networks.bundle import CARD, Bundle
from custom_nets.workflows.settings import current_workflow


def adapt_to_stock_app() -> None:
    """Each request fine-tunes, into a folder of its own."""
    parser = current_workflow().parser
    if app := _stock_app(parser.get_parsed_content("bundle_root")):
        parser.update({"output_dir": str(app / "runs" / str(time.time_ns())), "finetune": True})
        parser.parse(reset=True)


def serve_in_stock_app(bundle_root: PathLike, output_dir: PathLike) -> None:
    """Replaces the app's copy of the bundle by the finished run, as its own bundles do. A linked bundle is left."""
    app = _stock_app(bundle_root)
    if app and Path(bundle_root).resolve().is_relative_to(app.resolve()):
        run = Bundle(Path(output_dir))
        card = (run.root / CARD).read_text(encoding="utf-8")
        run.derive(Path(bundle_root), run.info, run.weights.read_bytes(), card)


def _stock_app(bundle_root: PathLike) -> Path | None:
    app = os.environ.get("MONAI_LABEL_APP_DIR")
    return Path(app) if app and Path(bundle_root).parent == Path(app, "model") else None
