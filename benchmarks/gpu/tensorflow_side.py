"""Writes a job. Times our real step if TensorFlow sees a GPU, and else lowers it for JAX."""

# ruff: noqa: E402

import itertools
import json
import sys
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

from benchmarks.gpu.job import CHECKED_ROWS, LENGTH, RATE, Job, Result
from benchmarks.places import CHECKOUT
from tfnmt.quiet import start_tensorflow

start_tensorflow()

import keras
import tensorflow as tf

from tfnmt.config.bindings import read_bindings
from tfnmt.config.recipe import Recipe
from tfnmt.layers.noise import Noise
from tfnmt.models.base import source_features
from tfnmt.runs.checkpoints import assign
from tfnmt.training.distribute.devices import choose_devices
from tfnmt.training.distribute.updater import Plan, Updater
from tfnmt.training.objectives import Batch

_QUICK = {
    "transformer": {
        "width": 64,
        "feed_forward_width": 128,
        "encoder_layers": 1,
        "decoder_layers": 1,
    },
    "gnmt": {"width": 32, "encoder_layers": 3, "decoder_layers": 3},
}


class OurStep:
    """The trainer's own updater, on the job's weights and batch."""

    def __init__(self, architecture: str, tokens: int, quick: bool) -> None:
        lines = [f"Training.{name} = {tokens}" for name in ("batch_tokens", "device_tokens")]
        if not tf.config.get_visible_devices("GPU"):
            lines.append("Training.precision = 'bfloat16'")
        if quick:
            lines += [f"{architecture.title()}.{k} = {v}" for k, v in _QUICK[architecture].items()]
        recipe = Recipe(read_bindings([CHECKOUT / "configs" / f"{architecture}_paper.gin"], lines))
        devices = choose_devices(recipe.training)
        self.precision = devices.hardware.product_type
        side = SimpleNamespace(size=200 if quick else recipe.prepare.vocabulary_size, pieces=())
        vocabulary = SimpleNamespace(source=side, target=side, shared=True, translations=())
        data: Any = SimpleNamespace(vocabulary=vocabulary, shards=[])
        self.model, self._objective = recipe.build_model(data.vocabulary), recipe.objective
        self._objective.adapt(self.model, data)
        weights = self.model.named_weights()
        shapes = {name: list(weight.shape) for name, weight in weights.items()}
        names = recipe.model_name, "Training", "CrossEntropy"
        bindings = {name: recipe.bindings[name] for name in names}
        self.job = Job(architecture, bindings, side.size, shapes, quick)
        assign(weights, self.job.weights(), CHECKOUT)
        self.updater = Updater(self.model, self._objective, recipe.training, devices)
        source, target, labels = self.job.ids()
        features = [tf.nest.map_structure(np.array, source_features(x)) for x in (source, target)]
        self._batch = Batch(features[0], features[1], labels, {})
        self._placed, self._steps = self.updater.place(self._batch), itertools.count()

    def step(self) -> None:
        self.updater.update(self._batch, Plan(next(self._steps), 0.0, RATE), self._placed)

    def exact_loss(self) -> Result:
        """What PyTorch's model must give too."""
        rows = tf.nest.map_structure(lambda x: tf.constant(x[:CHECKED_ROWS]), self._batch)
        source, target, labels, _ = rows
        settings = self.job.recipe["CrossEntropy"]

        @tf.function(autograph=False)
        def loss_and_norm() -> tuple[tf.Tensor, tf.Tensor]:
            with tf.GradientTape() as tape:
                noise = Noise(tf.constant(0), drops=False)
                logits = self.model.compute_logits(source, target, noise)
                losses = keras.losses.categorical_crossentropy(
                    tf.one_hot(labels, self.job.vocabulary),
                    logits,
                    True,
                    settings["label_smoothing"],
                )
                loss = tf.reduce_mean(losses) * (LENGTH if settings["per_sentence"] else 1)
            gradients = tape.gradient(loss, [weight.value for weight in self.model.weights])
            return loss, tf.linalg.global_norm(list(map(tf.convert_to_tensor, gradients)))

        return dict(zip(("loss", "gradient_norm"), map(float, loss_and_norm()), strict=True))

    def lower(self, folder: Path) -> None:
        """Writes the step's two programs as StableHLO, with their inputs and variables' names."""
        optimizer = self.updater.optimizer
        variables = {name: weight.value for name, weight in self.model.named_weights().items()}
        variables |= optimizer.slots | {"updates": optimizer.updates}
        names = {id(variable.handle): name for name, variable in variables.items()}

        def written(name: str, function: Any, *arguments: Any) -> Any:
            compiled = tf.function(function, jit_compile=True, autograph=False)
            text = compiled.experimental_get_compiler_ir(*arguments)(stage="stablehlo")
            (folder / f"{name}.mlir").write_text(text)
            concrete = compiled.get_concrete_function(*arguments)
            captured = [names[id(handle)] for handle in concrete.captured_inputs]
            (folder / f"{name}.json").write_text(json.dumps(captured))
            return concrete.structured_outputs

        inputs = self._placed[0][0], self.updater.step_of(Plan(0, 0.0, RATE), 0)
        np.savez(folder / "inputs.npz", *tf.nest.flatten(inputs))
        (pack,) = written("gradients", self.updater.gradients, *inputs)
        written("descend", self.updater.descend, [tf.zeros(pack.shape)], tf.ones(2), False, 0)


def main(folder: Path, architecture: str, tokens: int, quick: bool) -> Result:
    gpus = tf.config.get_visible_devices("GPU")[:1]
    tf.config.set_visible_devices(gpus, "GPU")
    ours = OurStep(architecture, tokens, quick)
    ours.job.write(folder)
    tf.config.experimental.enable_tensor_float_32_execution(False)
    result = {"version": tf.__version__, "precision": ours.precision, "exact": ours.exact_loss()}
    tf.config.experimental.enable_tensor_float_32_execution(True)
    if not gpus:
        ours.lower(folder)
        result["program_mb"] = sum(path.stat().st_size for path in folder.glob("*.mlir")) / 1e6
    ours.step()
    ours.step()
    result["losses"] = [outcome.metrics["loss"] for outcome in ours.updater.outcomes()]
    if gpus:
        result["card"] = tf.config.experimental.get_device_details(gpus[0])["device_name"]
    if gpus or quick:
        result["tokens_per_second"] = ours.job.tokens_per_second(ours.step, ours.updater.outcomes)
    return result


if __name__ == "__main__":
    print(json.dumps(main(Path(sys.argv[1]), **json.loads(sys.argv[2]))))
