"""What a person sees while a run trains."""

import logging
import math
import time
from datetime import timedelta

import torch
from ignite.engine import Engine, Events
from monai.engines import Evaluator
from tqdm import tqdm

from custom_nets.errors import InputError
from custom_nets.workflows.hardware import gather, rank

logger = logging.getLogger(__name__)


class Progress:
    """A bar within each epoch and a line after it, with the time left. Stops the run if the loss is not finite."""

    def __init__(self, evaluator: Evaluator) -> None:
        self.evaluator = evaluator

    def attach(self, engine: Engine) -> None:
        engine.add_event_handler(Events.STARTED, self._start)
        engine.add_event_handler(Events.EPOCH_STARTED, self._start_epoch)
        engine.add_event_handler(Events.ITERATION_COMPLETED, self._step)
        engine.add_event_handler(Events.EPOCH_COMPLETED, self._end_epoch)

    def _start(self, engine: Engine) -> None:
        self.began, self.first_epoch = time.monotonic(), engine.state.epoch

    def _start_epoch(self, engine: Engine) -> None:
        self.losses: list[torch.Tensor] = []
        title = f"Epoch {engine.state.epoch}/{engine.state.max_epochs}"
        self.bar = tqdm(desc=title, total=engine.state.epoch_length, leave=False, disable=rank() > 0 or None)

    def _step(self, engine: Engine) -> None:
        assert isinstance(engine.state.output, dict)
        self.losses.append(engine.state.output["loss"].detach())  # Read once an epoch, so that no step waits for it.
        self.bar.update()

    def _end_epoch(self, engine: Engine) -> None:
        self.bar.close()
        epoch, last = engine.state.epoch, engine.state.max_epochs or 0
        losses = gather(torch.stack(self.losses).mean().item())
        loss = engine.state.metrics["train_loss"] = sum(losses) / len(losses)
        if not math.isfinite(loss):
            raise InputError(f"The loss turned {loss} in epoch {epoch}. Lower --learning_rate, in a new --output_dir.")
        left = timedelta(seconds=round((time.monotonic() - self.began) / (epoch - self.first_epoch) * (last - epoch)))
        scores = "".join(f", {name} {value:.4f}" for name, value in self.evaluator.state.metrics.items())
        if rank() == 0:
            logger.info("Epoch %d/%d: loss %.4f%s; %s left.", epoch, last, loss, scores, left)
