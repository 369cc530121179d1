"""What every side of the contest shares: the settings, the weights, the batch and the clock."""

import json
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

LENGTH = 32  # of every sentence
CHECKED_ROWS = 2  # on which the losses are compared, in float32 and without dropout
RATE = 1e-4
_FIRST_PIECE = 4

Result = dict[str, Any]


class Job(NamedTuple):
    """Each row is one whole sentence, so PyTorch needs no masks and can use its fused kernels."""

    architecture: str
    recipe: dict[str, dict[str, Any]]  # gin's bindings
    vocabulary: int
    shapes: dict[str, list[int]]  # of the weights
    quick: bool

    @classmethod
    def read(cls, folder: Path) -> "Job":
        return cls(**json.loads((folder / "job.json").read_text()))

    def write(self, folder: Path) -> None:
        (folder / "job.json").write_text(json.dumps(self._asdict()))

    @property
    def tokens(self) -> int:
        return self.recipe["Training"]["batch_tokens"] // LENGTH * LENGTH

    def weights(self) -> dict[str, np.ndarray]:
        """Drawn and not stored, so that a job is small enough to send to another machine."""
        random, weights = np.random.default_rng(0), {}
        for name, shape in self.shapes.items():
            scale = min(shape) ** -0.5 if len(shape) > 1 and min(shape) > 1 else 0.1
            weights[name] = scale * random.standard_normal(shape, np.float32) + ("gain" in name)
        return weights

    def ids(self) -> np.ndarray:
        """[3, rows, LENGTH]: the sources, the targets and the labels."""
        shape = 3, self.tokens // LENGTH, LENGTH
        return np.random.default_rng(1).integers(_FIRST_PIECE, self.vocabulary, shape, np.int32)

    def tokens_per_second(self, step: Callable[[], object], wait: Callable[[], object]) -> int:
        """The median of some rounds, after one that compiles. `wait` ends each round."""
        rounds, steps = (1, 2) if self.quick else (5, 20)
        rates = []
        for _ in range(1 + rounds):
            began = time.perf_counter()
            for _ in range(steps):
                step()
            wait()
            rates.append(steps * self.tokens / (time.perf_counter() - began))
        return round(statistics.median(rates[1:]))
