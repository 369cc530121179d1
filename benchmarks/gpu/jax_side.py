"""Runs our lowered step with JAX's copy of XLA, for a GPU machine that lacks TensorFlow."""

import json
import sys
from pathlib import Path

import jax
import numpy as np
from jax.extend.backend import get_backend, get_compile_options

from benchmarks.gpu.job import RATE, Job, Result


class LoweredStep:
    """A program takes its inputs and then its variables. The update returns the variables too."""

    def __init__(self, folder: Path, job: Job) -> None:
        self._programs, self._names = {}, {}
        for name in ("gradients", "descend"):
            self._programs[name] = get_backend().compile_and_load(
                (folder / f"{name}.mlir").read_text(), jax.devices()[:1], get_compile_options(1, 1)
            )
            self._names[name] = json.loads((folder / f"{name}.json").read_text())
        state = job.weights() | {"updates": np.zeros((), np.int64)}
        for slot in self._names["descend"] - state.keys():
            state[slot] = np.zeros_like(state[slot.partition("/")[2]])
        self._state = jax.device_put(state)
        *features, self._seed, progress = np.load(folder / "inputs.npz").values()
        self._features, self._progress = jax.device_put((features, progress))
        self._scalars = jax.device_put(np.array([1.0, RATE], np.float32))

    def step(self) -> None:
        seed, self._seed = jax.device_put(self._seed), self._seed + 1
        (pack,) = self._run("gradients", *self._features, seed, self._progress)
        self._report, *updated = self._run("descend", pack, self._scalars)
        self._state.update(zip(self._names["descend"], updated, strict=True))

    def loss(self) -> float:
        """Of the last step, for which it waits."""
        return float(np.asarray(self._report)[1])

    def _run(self, name: str, *inputs: jax.Array) -> list[jax.Array]:
        return self._programs[name].execute([*inputs, *map(self._state.get, self._names[name])])


def main(folder: Path) -> Result:
    jax.config.update("jax_enable_x64", True)  # for the seed
    job, device = Job.read(folder), jax.devices()[0]
    ours, result = LoweredStep(folder, job), {"version": jax.__version__, "losses": []}
    for _ in range(2):
        ours.step()
        result["losses"].append(ours.loss())
    if device.platform == "gpu":
        result["card"] = device.device_kind
    if "card" in result or job.quick:
        result["tokens_per_second"] = job.tokens_per_second(ours.step, ours.loss)
    return result


if __name__ == "__main__":
    print(json.dumps(main(Path(sys.argv[1]))))
