"""The best and last checkpoints of a run, and carrying on from the last."""

import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ignite.engine import Engine, Events
from monai.engines import Evaluator
from torch import nn

from custom_nets.files import PathLike, check_format, write_bytes
from custom_nets.networks.checkpoints import read_checkpoint, stored_weights, to_bytes
from custom_nets.workflows.hardware import rank

logger = logging.getLogger(__name__)

FORMAT_VERSION = 1


class Checkpoints:
    """Saves after every epoch and restores at the start. It goes after the handlers whose state it saves.

    Args:
        folder: gets `best.pt`, a bare state dict, and `last.pt`, which a stopped run resumes from.
        best: the network that the evaluator scores.
        evaluator: its key metric decides which epoch is best.
        state: all else that has a `state_dict`, by name.
    """

    def __init__(self, folder: PathLike, best: nn.Module, evaluator: Evaluator, state: Mapping[str, Any]) -> None:
        self.best_file, self.last_file = Path(folder, "best.pt"), Path(folder, "last.pt")
        self.best, self.evaluator, self.state = best, evaluator, {**state, "averaged": best}

    def attach(self, engine: Engine) -> None:
        engine.add_event_handler(Events.STARTED, self._restore)
        if rank() == 0:
            engine.add_event_handler(Events.EPOCH_COMPLETED, self._save)

    def _parts(self, engine: Engine) -> dict[str, Any]:
        scaler = getattr(engine, "scaler", None)
        return self.state | ({"scaler": scaler} if scaler else {})

    def _restore(self, engine: Engine) -> None:
        if not self.last_file.exists():
            return
        stored = read_checkpoint(self.last_file)
        check_format(stored, FORMAT_VERSION, self.last_file)
        for name, part in self._parts(engine).items():
            if name in stored:
                part.load_state_dict(stored[name])
        engine.state.epoch, engine.state.iteration = stored["epoch"], stored["iteration"]
        self.evaluator.state.best_metric, self.evaluator.state.best_metric_epoch = stored["best"]
        logger.info("Resuming after epoch %d.", stored["epoch"])

    def _save(self, engine: Engine) -> None:
        # The best goes first: a kill between the two repeats this epoch, which then writes the same again.
        judged = self.evaluator.state
        if judged.best_metric_epoch in (engine.state.epoch, -1):
            write_bytes(self.best_file, to_bytes(stored_weights(self.best, half=False)))
        position = {"epoch": engine.state.epoch, "iteration": engine.state.iteration}
        states = {name: part.state_dict() for name, part in self._parts(engine).items()}
        best = (float(judged.best_metric), judged.best_metric_epoch)
        write_bytes(self.last_file, to_bytes({"format_version": FORMAT_VERSION, "best": best, **position, **states}))
