"""Trains through tfnmt's own Trainer, without checkpoints or validation."""

import math
from pathlib import Path

from benchmarks.workers.protocol import Channel, TrainingRounds
from tfnmt.config.bindings import read_bindings
from tfnmt.data.prepared import PreparedData
from tfnmt.quiet import start_tensorflow
from tfnmt.runs.writing import locked_run_folder, start_run

_ENDLESS = [
    "Budget.steps = 1000000",
    "Validation.sentences = 0",
    "Annotation.term_share = 0.0",  # The peer has no such thing.
    "Annotation.placeholder_share = 0.0",
    "Saving.every_minutes = 1000000.0",
]


def main() -> None:
    channel = Channel()
    settings = channel.settings
    start_tensorflow()
    from tfnmt.config.recipe import Recipe
    from tfnmt.training.distribute.devices import choose_devices
    from tfnmt.training.input.batches import StreamedBatch
    from tfnmt.training.trainer import Trainer

    class PausingTrainer(Trainer):
        def _step(self, streamed: StreamedBatch) -> float:
            rate = super()._step(streamed)
            rounds.step_done(streamed.target_tokens, streamed.batch.labels.shape)
            return rate

    recipe = Recipe(read_bindings([settings["config"]], [*settings["bindings"], *_ENDLESS]))
    devices = choose_devices(recipe.training)
    data, folder = PreparedData.open(settings["data"]), Path(settings["folder"])
    with locked_run_folder(folder):
        trainer = PausingTrainer(start_run(folder, recipe.bindings, data), recipe, data, devices)
        metadata = {
            "weights": sum(math.prod(weight.shape) for weight in trainer.model.weights),
            "model": recipe.bindings[recipe.model_name],
            "batch_tokens": recipe.training.batch_tokens,
            "optimizer": recipe.training.optimizer,
            "objective": recipe.bindings["CrossEntropy"],
        }
        rounds = TrainingRounds(channel, metadata)
        trainer.train()


if __name__ == "__main__":
    main()
