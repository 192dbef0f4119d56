"""The `inference` config's handler: the same output folder as `dermseg segment` writes."""

import logging
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from ignite.engine import Engine, Events

from custom_nets.data.inputs import find_photos
from custom_nets.errors import InputError, listed
from custom_nets.files import PathLike
from custom_nets.inference.runtimes import describe_model
from custom_nets.parallel import each_or_stop
from custom_nets.reports.results import Options, Results
from custom_nets.workflows.hardware import gather, on_first_process, rank

logger = logging.getLogger(__name__)


class ResultsWriter:
    """Writes masks, `results.csv` and the page. The arguments after the folders are those of `dermseg segment`."""

    def __init__(
        self,
        model: PathLike,
        dataset_dir: PathLike | None,
        output_dir: PathLike,
        formats: Sequence[str] | str = (),
        **options: Any,
    ) -> None:
        self.name = Path(model).name
        info, self.digest = describe_model(model)
        chosen = Options(formats=(formats,) if isinstance(formats, str) else tuple(formats), **options)
        photos = [] if dataset_dir is None else find_photos([Path(dataset_dir)])
        self.results = Results(Path(output_dir), photos, info, chosen, rank())
        self._held = ExitStack()

    def open(self) -> None:
        """Claims the output folder. Until then nothing is touched, as MONAI's checks build every component."""
        if not self.results.photos:
            raise InputError("Pass --dataset_dir, a photo or a folder of photos.")
        on_first_process(lambda: self._held.enter_context(self.results.claim(self.digest)))

    def pending(self) -> list[dict[str, Any]]:
        """The photos that the output folder does not hold yet."""
        return [{"image": str(photo.path), "input": photo} for photo in on_first_process(self.results.pending)]

    def attach(self, engine: Engine) -> None:
        engine.add_event_handler(Events.ITERATION_COMPLETED, self._write)

    def _write(self, engine: Any) -> None:
        def add(item: dict[str, Any]) -> None:
            self.results.add(item["input"], item.get("error") or item["segmentation"])

        each_or_stop(add, engine.state.output)

    def finish(self) -> None:
        with self._held:
            gather(None)  # Waits for the other processes.
            if rank() > 0:
                return
            rows = self.results.finish(self.name)
        failed = [row["error"] for row in rows if row["error"]]
        logger.info("Segmented %d photos into %s.", len(rows) - len(failed), self.results.folder)
        if failed:
            raise InputError(f"{len(failed)} of {len(rows)} photos have no mask: {listed(failed, 3)}")
