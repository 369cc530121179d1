"""Makes the same two updates under each layout, and saves them. Devices need a new process.

Usage: layouts.py DATA OUT MODEL LAYOUT..., with TF_CONFIG set for "workers".
"""

import sys

import numpy as np
import tensorflow as tf

from tests.support.training import QUICK, TINY_GNMT, TINY_TRANSFORMER, recipe_of
from tfnmt.data.prepared import PreparedData
from tfnmt.layers.hardware import using
from tfnmt.training.distribute.cluster import cluster_from_environment
from tfnmt.training.distribute.devices import Team, choose_devices
from tfnmt.training.distribute.updater import Plan, Updater
from tfnmt.training.input.batches import BatchStream, Position

# SGD, because Adam and Muon would hide a gradient of the wrong size.
PLAIN = [
    *QUICK,
    "Training.optimizer = 'adam_then_sgd'",
    "Training.adam_steps = 0",
    "Training.clip_norm = None",
    "Training.batch_tokens = 384",
]
MODELS = {
    "transformer": [*TINY_TRANSFORMER, "Transformer.dropout = 0"],
    "gnmt": [*TINY_GNMT, "Gnmt.dropout = 0", "Gnmt.width = 16"],
}
MODELS["rl"] = [
    *MODELS["transformer"],
    "Recipe.objective = @Reinforce",
    "Reinforce.samples = 3",
    "Reinforce.reward = 'chrf'",
]
LAYOUTS = {
    "replicas": ["Training.cpu_replicas = 2", "Training.device_tokens = 96"],
    "layers": ["Training.cpu_replicas = 2", "Training.layout = 'layers'"],
    "bfloat16": ["Training.precision = 'bfloat16'"],
    "workers": [],
    "one": [],
}


def updates(data, name, layout, team):
    recipe = recipe_of(*MODELS[name], *PLAIN, *LAYOUTS[layout])
    devices = choose_devices(recipe.training, team if layout == "workers" else None)
    with devices.strategy.scope(), using(devices.hardware):
        model = recipe.build_model(data.vocabulary)
    recipe.objective.adapt(model, data)
    updater = Updater(model, recipe.objective, recipe.training, devices)
    stream = BatchStream(data, recipe.training, recipe.objective.takes_packed_rows, 4)
    batch = next(stream.starting_at(Position())).batch
    for feature in tf.nest.flatten(batch):
        feature[len(feature) // 2 + 1 :] = 0  # leaves the second half one row
    if layout == "workers":
        batch = tf.nest.map_structure(lambda rows: np.split(rows, 2)[team.worker.number], batch)
    before = np.concatenate([weight.numpy().ravel() for weight in model.weights])
    for step in range(2):  # The second is right only if the first reached every replica.
        updater.update(batch, Plan(step, 0.0, 0.1, step + 1))
    after = np.concatenate([weight.numpy().ravel() for weight in model.weights])
    homes = [
        weight.value.device[-1]
        for key, weight in model.named_weights().items()
        if key.endswith("/recurrent_kernel")
    ]
    return {
        f"{name}/{layout}": after - before,
        f"{name}/{layout}/homes": homes,
        f"{name}/{layout}/portions": updater.portions,
    }


if __name__ == "__main__":
    data, out, names, *layouts = sys.argv[1:]
    team, results = Team(cluster_from_environment()), {}
    for name in names.split(","):
        for layout in layouts:
            results |= updates(PreparedData.open(data), name, layout, team)
    np.savez(out, **results)
    team.gather()
