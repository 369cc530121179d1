"""Records a run's metrics, as JSON lines and for TensorBoard."""

import json
from collections.abc import Mapping
from pathlib import Path

import tensorflow as tf

from tfnmt.atomic import writing_file
from tfnmt.errors import UserError
from tfnmt.runs.state import TrainingState

HISTORY = "history.jsonl"
TENSORBOARD = "tensorboard"


def read_history(folder: Path) -> list[dict[str, float]]:
    """A killed run may have left half a line at the end."""
    path = folder / HISTORY
    return list(map(json.loads, path.read_text("utf-8").split("\n")[:-1])) if path.exists() else []


class History:
    """Each line holds "step", "seconds" and the metrics measured then."""

    def __init__(self, folder: Path, state: TrainingState) -> None:
        self._path = folder / HISTORY
        self._state = state
        if self._path.exists():
            self._forget_lost_steps()
        self._board = tf.summary.create_file_writer(str(folder / TENSORBOARD))

    def record(self, metrics: Mapping[str, float]) -> None:
        """Adds `metrics` at the current step."""
        line = {"step": self._state.step, "seconds": round(self._state.seconds, 2), **metrics}
        with self._path.open("a", encoding="utf-8") as file:
            file.write(json.dumps(line) + "\n")
        try:
            with self._board.as_default(step=self._state.step):
                for name, value in metrics.items():
                    tf.summary.scalar(name, value)
            self._board.flush()
        except tf.errors.OpError as error:  # TensorFlow's word for a full disk
            raise UserError(f"could not write to {self._path.parent / TENSORBOARD}") from error

    def _forget_lost_steps(self) -> None:
        # A killed run goes back to its checkpoint.
        rows = read_history(self._path.parent)
        kept = [f"{json.dumps(row)}\n" for row in rows if row["step"] <= self._state.step]
        with writing_file(self._path) as temporary:
            temporary.write_text("".join(kept), encoding="utf-8")
