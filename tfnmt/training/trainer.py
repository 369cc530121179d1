"""The training loop."""

import contextlib
import dataclasses
import logging
import math
import time
from collections.abc import Sequence

import keras

from tfnmt.config.recipe import Recipe
from tfnmt.data.alignment.folder import Alignments
from tfnmt.data.matches import StoredMatches
from tfnmt.data.prepared import PreparedData
from tfnmt.errors import UserError
from tfnmt.layers.hardware import using
from tfnmt.runs.checkpoints import Checkpoint, assign, read_checkpoint, values_of
from tfnmt.runs.history import History
from tfnmt.runs.run import Run
from tfnmt.runs.state import TrainingState
from tfnmt.training.average import WeightAverage
from tfnmt.training.callbacks import Callbacks, check_callbacks
from tfnmt.training.distribute.asynchronous import AsynchronousUpdater
from tfnmt.training.distribute.devices import Devices
from tfnmt.training.distribute.memory import out_of_memory_reported, peak_host_memory
from tfnmt.training.distribute.updater import Outcome, Plan, Updater
from tfnmt.training.input.batches import BatchStream, Position, StreamedBatch
from tfnmt.training.input.prefetch import prefetched
from tfnmt.training.interrupts import deferred_interrupts
from tfnmt.training.meter import Meter
from tfnmt.training.progress import showing_progress
from tfnmt.training.schedule import Schedule
from tfnmt.training.starting_weights import take_language_models, take_parent_weights
from tfnmt.training.validation import Validator

MOST_SKIPS_IN_A_ROW = 10
_RECORD_EVERY_STEPS = 20
_AVERAGE_EVERY_STEPS = 20
_READ_EVERY_SECONDS = 1.0  # for the progress bar
_PREFETCHED_BATCHES = 3

_logger = logging.getLogger(__name__)


class Trainer:
    """Trains `run` to the end of its budget, from its newest checkpoint if it has one.

    Every worker runs this loop. Only the chief validates and writes, and its clock is everyone's.

    Args:
        run: the folder to write to.
        recipe: the model, the objective and every setting.
        data: the pairs to train on.
        devices: from `choose_devices`.
        start_from: a run with no checkpoint begins with this one's weights.
        callbacks: Keras callbacks, which the chief calls. An epoch is about one pass over the
            data. A batch's logs hold "loss", "gradient_norm", "learning_rate" and the objective's
            metrics; an epoch's hold their means, "val_loss" and "val_bleu". Once
            `model.stop_training` is set, the run saves and chooses its weights, and can be resumed.
    """

    def __init__(
        self,
        run: Run,
        recipe: Recipe,
        data: PreparedData,
        devices: Devices,
        start_from: Run | None = None,
        callbacks: Sequence[keras.callbacks.Callback] | None = None,
    ) -> None:
        self._given_callbacks, self._data = list(callbacks or ()), data
        check_callbacks(self._given_callbacks)
        self._callbacks: Callbacks | None = None
        self._run, self._recipe, self._team = run, recipe, devices.team
        self._started_at = time.monotonic()
        objective, options = recipe.objective, recipe.training
        with out_of_memory_reported("choose a smaller model, or Training.layout = 'layers'"):
            with devices.strategy.scope(), using(devices.hardware):
                self.model = recipe.build_model(run.vocabulary)
            objective.adapt(self.model, data)
            kind = AsynchronousUpdater if self._team.is_asynchronous else Updater
            self.updater = kind(self.model, objective, options, devices)
            self._average = WeightAverage(self.model, devices.strategy)
        self._batches = BatchStream(
            data,
            options,
            self.model.takes_packed_rows and objective.takes_packed_rows,
            # The recipe's count enters too, so that a run's batches are the same on most machines.
            math.lcm(self.updater.portions, options.cpu_replicas),
            worker=self._team.worker,
            annotation=recipe.annotation,
            alignments=Alignments(run.alignment, data) if recipe.needs_alignments else None,
            with_links=objective.needs_alignments,
            matches=StoredMatches(run.matches, data) if recipe.needs_matches else None,
        )
        self.state = TrainingState()
        self._restore(start_from)
        self._earlier_seconds = self.state.seconds
        self._schedule = Schedule(
            options, recipe.budget, self._batches.steps_per_epoch(), self.state
        )
        self._meter = Meter()

    def train(self) -> None:
        """Ends by choosing the run's weights. Ctrl-C saves, then raises KeyboardInterrupt."""
        self._team.gather()  # Every worker has read the checkpoint before the chief writes one.
        if not self._team.is_chief:
            self._loop(None, None)
            return
        if self._schedule.finished() and self._has_chosen_weights():
            _logger.info(
                "%s has finished its %s; a larger --steps or --minutes trains it further",
                self._run.folder,
                self._schedule.description,
            )
            return
        history = History(self._run.folder, self.state)
        validator = Validator(self._run, self.model, self._recipe.validation, self.state, history)
        if self.state.step == 0:
            self._save()  # From here on, even a killed run keeps its recipe, data and start.
            if self._recipe.validation.keep_start:
                validator.keep_start()
        if self._given_callbacks and not self._schedule.finished():
            lengths = self._batches.steps_per_epoch(), self._schedule.steps
            self._callbacks = Callbacks(
                self._given_callbacks, self.model, self._data, validator, *lengths
            )
        self._loop(history, validator)
        validator.choose_weights(self._average.values())
        self._log_summary()

    def _loop(self, history: History | None, validator: Validator | None) -> None:
        state, schedule = self.state, self._schedule
        if schedule.finished():
            return
        self._log_plan()
        saved_at, positions = state.seconds, state.positions
        # With another number of workers, the shares of the data are other ones too.
        same_team = len(positions) == self._team.worker.total
        start = (
            Position(*positions[self._team.worker.number])
            if same_team
            else Position(positions[0][0] + (state.step > 0))
        )
        with (
            deferred_interrupts() as interrupts,
            showing_progress("Training") as show,
            contextlib.closing(self._batches.starting_at(start)) as stream,
            prefetched(map(self._placed, stream), _PREFETCHED_BATCHES) as batches,
        ):
            for streamed in batches:
                rate = self._step(streamed)
                if history and validator:
                    self._watch(history, validator, rate, bool(interrupts))
                is_interrupted, is_stopped = self._agree(streamed.following, bool(interrupts))
                if schedule.finished() or is_interrupted or is_stopped:
                    break
                if state.seconds - saved_at >= 60 * self._recipe.saving.every_minutes:
                    self._save()
                    saved_at = state.seconds
                show(schedule.progress(), f"step {state.step}  {self._meter.words()}")
            self._save()
            if self._callbacks:
                self._callbacks.end_training(is_interrupted)
            if is_interrupted:
                _logger.info("Saved at step %d. The same command goes on.", state.step)
        if is_interrupted:  # The signal came to another worker.
            raise KeyboardInterrupt

    def _placed(self, streamed: StreamedBatch) -> StreamedBatch:
        return streamed._replace(placed=self.updater.place(streamed.batch))

    def _step(self, streamed: StreamedBatch) -> float:
        """Takes one batch, and returns the learning rate."""
        if self._callbacks:
            self._callbacks.begin_step(self.state.step)
        state, optimizer, began = self.state, self.updater.optimizer, time.monotonic()
        number = state.step - state.skipped + 1  # if no update that is still unread was skipped
        state.rate_share = self._schedule.next_rate_share()
        rate = state.rate_share * optimizer.peak_rate(number)
        amounts = streamed.strength, streamed.target_tokens, streamed.batch.labels.size
        strength, tokens, with_padding = self._team.gather(amounts).sum(0).tolist()
        uses_sgd, strength = optimizer.uses_sgd(number), strength / self._team.worker.total
        plan = Plan(state.step, self._schedule.progress(), rate, uses_sgd, strength)
        lower = f"try --bind 'Training.device_tokens = {self.updater.device_tokens // 2}', or less"
        with out_of_memory_reported(lower):
            self.updater.update(streamed.batch, plan, streamed.placed)
            self._meter.add_work(tokens, time.monotonic() - began)
            state.step += 1
            state.target_tokens += int(tokens)
            state.target_places += int(with_padding)
            # Reading an outcome makes the host wait for the devices, which then wait for it.
            if self._callbacks:
                self._callbacks.end_step(self._read_outcomes(wait_for_all=False), rate)
            elif (
                self._meter.unread_seconds >= _READ_EVERY_SECONDS
                or optimizer.uses_sgd(number + 1) != uses_sgd  # A skip would put that off.
            ):
                self._read_outcomes(wait_for_all=False)
        self._read_clock()
        return rate

    def _watch(
        self, history: History, validator: Validator, rate: float, is_interrupted: bool
    ) -> None:
        step, schedule = self.state.step, self._schedule
        if step % _AVERAGE_EVERY_STEPS == 0:
            self._update_average()
        if step % _RECORD_EVERY_STEPS == 0 or schedule.finished():
            self._read_outcomes(wait_for_all=schedule.finished())
            history.record(self._meter.take_means() | {"learning_rate": rate})
        if validator.is_due(schedule) and not schedule.finished() and not is_interrupted:
            self._read_outcomes()
            validator.validate(schedule)
            self._read_clock()

    def _agree(self, position: Position, is_interrupted: bool) -> tuple[bool, bool]:
        """Takes the chief's clock and any stall. Returns whether any worker was interrupted, and
        whether a callback has stopped training.
        """
        state = self.state
        is_stopped = self._callbacks is not None and self.model.stop_training
        own = state.seconds, state.stalled_at or 0, is_interrupted, is_stopped, *position
        rows = self._team.gather(own)
        state.seconds, state.stalled_at = float(rows[0, 0]), float(rows[0, 1]) or None
        state.positions = rows[:, 4:].astype(int).tolist()
        return bool(rows[:, 2].any()), bool(rows[0, 3])

    def _read_outcomes(self, wait_for_all: bool = True) -> list[Outcome]:
        state, began = self.state, time.monotonic()
        outcomes = self.updater.outcomes(wait_for_all)
        self._meter.add_work(0, time.monotonic() - began)
        self._meter.add(outcomes)
        for outcome in outcomes:
            if outcome.finite:
                state.skipped_in_a_row = 0
                continue
            state.skipped += 1
            state.skipped_in_a_row += 1
            if state.skipped_in_a_row >= MOST_SKIPS_IN_A_ROW:
                raise UserError(
                    f"training diverged: {state.skipped_in_a_row} gradients in a row were not "
                    f"finite, up to step {outcome.step + 1}. Try a lower Training.learning_rate "
                    "in a new run."
                )
            _logger.warning("step %d: skipped, as its gradient is not finite", outcome.step + 1)
        return outcomes

    def _update_average(self) -> None:
        # Each snapshot's share shrinks as 1 / steps, so the window grows with the run. It needs
        # no knowledge of the end, which early stopping and a larger budget both move.
        share = _AVERAGE_EVERY_STEPS / (self._recipe.validation.average_share * self.state.step)
        if share < 1:  # Before that, the window is shorter than the gap between snapshots.
            self._average.add_snapshot(share)

    def _read_clock(self) -> None:
        self.state.seconds = self._earlier_seconds + time.monotonic() - self._started_at

    def _save(self) -> None:
        self._read_outcomes()
        if not self._team.is_chief:
            return
        checkpoint = Checkpoint(
            dataclasses.asdict(self.state),
            values_of(self.model.named_weights()),
            values_of(self.updater.optimizer.slots),
            self._average.values(),
        )
        self._run.checkpoints.save(checkpoint, self.state.step, self._recipe.saving.keep)

    def _restore(self, start_from: Run | None) -> None:
        weights, folder = self.model.named_weights(), self._run.folder
        if checkpoint := self._run.checkpoints.newest():
            assign(weights, checkpoint.weights, folder)
            self.state = TrainingState(**checkpoint.metadata)
            self.updater.restore(checkpoint.slots, self.state.step - self.state.skipped, folder)
            self._average.restore(checkpoint.average, folder)
        elif self._run.has_weights():
            raise UserError(
                f"{folder} has weights but no checkpoint to go on from; "
                "train them further in a new run, with --init-from"
            )
        elif start_from:
            take_parent_weights(self.model, self._run.vocabulary, start_from)
        else:
            take_language_models(self.model, self._recipe.bindings)

    def _has_chosen_weights(self) -> bool:
        path = self._run.chosen_weights
        return path.exists() and read_checkpoint(path).metadata["step"] >= self.state.step

    def _log_plan(self) -> None:
        _logger.info(
            "Training a %s of %s weights for %s%s, in batches of %s. Each shape compiles first.",
            self._recipe.model_name,
            f"{sum(math.prod(weight.shape) for weight in self.model.weights):,}",
            self._schedule.description,
            f", from step {self.state.step}" if self.state.step else "",
            " or ".join(f"{rows} x {length}" for length, rows in self._batches.shapes.items()),
        )

    def _log_summary(self) -> None:
        state = self.state
        _logger.info(
            "Trained %d steps%s in %.0f s: %s target tokens/s overall, %.0f%% padding, "
            "peak memory %.1f GB",
            state.step,
            f" ({state.skipped} skipped)" if state.skipped else "",
            state.seconds,
            f"{state.target_tokens / state.seconds:,.0f}",
            100 * (1 - state.target_tokens / state.target_places),
            peak_host_memory() / 1e9,
        )
