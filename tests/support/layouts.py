"""Makes the same two updates under each layout, and saves them. Devices need a new process.

Usage: layouts.py DATA OUT MODEL LAYOUT..., with TF_CONFIG set for "workers".
"""

import json
import math
import sys

import numpy as np
import tensorflow as tf

from tests.support.training import QUICK, TINY_GNMT, TINY_TRANSFORMER, recipe_of
from tfnmt.data.prepared import PreparedData
from tfnmt.layers.hardware import using
from tfnmt.training.distribute.cluster import cluster_from_environment
from tfnmt.training.distribute.devices import Team, all_reducing_strategy, choose_devices
from tfnmt.training.distribute.updater import Plan, Updater
from tfnmt.training.input.batches import BatchStream, Position
from tfnmt.training.objectives import Step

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
    "all-reduce": ["Training.cpu_replicas = 2"],  # as GPUs do it
    "layers": ["Training.cpu_replicas = 2", "Training.layout = 'layers'"],
    "bfloat16": ["Training.precision = 'bfloat16'"],
    "workers": [],
    "one": [],
}


def updates(data, name, layout, team):
    recipe = recipe_of(*MODELS[name], *PLAIN, *LAYOUTS[layout])
    devices = choose_devices(recipe.training, team if layout == "workers" else None)
    if layout == "all-reduce":
        strategy = all_reducing_strategy(devices.strategy.extended.worker_devices)
        devices = devices._replace(strategy=strategy, shares_cores=False)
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
        updater.update(batch, Plan(step, 0.0, 0.1, uses_sgd=True))
    assert all(outcome.finite for outcome in updater.outcomes())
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
    } | ({f"{name}/placement": placement(updater, batch)} if layout == "all-reduce" else {})


def placement(updater, batch):
    """The ops of a step's two graphs and their devices, as JSON; also where its inputs lie."""
    (portions,) = updater.place(batch)
    arguments = portions, Step(tf.constant(0, tf.int64), tf.constant(0.0)), None
    packs = updater.take_turn(*arguments)
    functions = {
        "turn": updater.take_turn.get_concrete_function(*arguments),
        "finish": updater.finish.get_concrete_function(packs, tf.ones(2), True),
    }
    found = {name: list(map(described, f.graph.get_operations())) for name, f in functions.items()}
    found["rows"] = [
        [(x.backing_device[-1], x.dtype.name) for x in tf.nest.flatten(p)] for p in portions
    ]
    found["packs"] = [(pack.backing_device[-1], *pack.shape) for pack in packs[0].values]
    found["weights"] = sum(math.prod(weight.shape) for weight in updater._model.weights)
    return json.dumps(found)


def described(op):
    def origin(tensor):
        return origin(tensor.op.inputs[0]) if tensor.op.type in ("Identity", "Reshape") else tensor

    captured = {internal.ref(): external for external, internal in op.graph.captures}
    return {
        "type": op.type,
        "device": op.device[-1:],
        "compiled": op.node_def.attr["_XlaMustCompile"].b,
        "variables": [
            captured[x.ref()].device[-1]
            for x in op.inputs
            if x.ref() in captured and x.dtype == tf.resource
        ],
        "inputs": [
            origin(x).op.device[-1:] for x in op.inputs if x.shape.rank == 1 and x.shape[0] > 2
        ],
    }


if __name__ == "__main__":
    data, out, names, *layouts = sys.argv[1:]
    team, results = Team(cluster_from_environment()), {}
    for name in names.split(","):
        for layout in layouts:
            results |= updates(PreparedData.open(data), name, layout, team)
    np.savez(out, **results)
    team.gather()
