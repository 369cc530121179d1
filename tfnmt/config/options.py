"""The settings of training, one class for each configurable that a recipe names. No TensorFlow."""

from dataclasses import dataclass
from typing import Literal

from tfnmt.errors import UserError
from tfnmt.search.options import MAX_BEAM, SearchOptions


@dataclass(frozen=True)
class Training:
    """What decides each update."""

    seed: int = 1
    # Tokens on each side of a batch, padding included, over all devices and workers.
    batch_tokens: int = 2048
    # The lengths of a batch's rows, each costing one compilation. None chooses from the data.
    row_lengths: tuple[int, ...] | None = None
    # How many row lengths to choose for a model that takes one sentence a row.
    length_buckets: int = 4
    # Above 0, each epoch cuts the text into pieces anew, at random.
    subword_sampling: float = 0.0
    # Corpora without weights are drawn by their size to the power of 1 / this.
    mixing_temperature: float = 1.0

    # Without a GPU, the CPU trains as this many logical devices.
    cpu_replicas: int = 1
    # Each device takes some of a batch's rows, or some of the layers and of the vocabulary.
    layout: Literal["replicas", "layers"] = "replicas"
    # The most tokens that a device takes at once. It adds up the gradients of a larger share.
    # None is what a GPU's memory should hold, and no limit on a CPU.
    device_tokens: int | None = None
    # Of the large products. "auto" is the fastest that every GPU has, and float32 on a CPU.
    # "fastest" also takes bfloat16 on a CPU that has it.
    precision: Literal["auto", "fastest", "float32", "bfloat16", "float16"] = "auto"

    optimizer: Literal["muon", "adam", "adam_then_sgd"] = "muon"
    learning_rate: float = 0.005
    weight_decay: float = 0.0
    clip_norm: float | None = 1.0
    adam_beta1: float = 0.9
    adam_beta2: float = 0.98
    adam_epsilon: float = 1e-9
    muon_momentum: float = 0.95
    muon_iterations: int = 5
    # With "adam_then_sgd": when SGD takes over, and at what rate.
    adam_steps: int = 60_000
    sgd_learning_rate: float = 0.5

    schedule: Literal["linear", "inverse_square_root", "halving"] = "linear"
    warmup_steps: int = 200
    # The last share of the budget, in which "linear" and "halving" lower the rate.
    decay_share: float = 0.6
    halvings: int = 4

    def __post_init__(self) -> None:
        require_positive(self, "batch_tokens", "length_buckets", "cpu_replicas", "learning_rate")
        require_positive(self, "clip_norm", "adam_epsilon", "muon_iterations", "sgd_learning_rate")
        require_positive(self, "warmup_steps", "halvings", "mixing_temperature", "device_tokens")
        require_within(self, 0, 1, "subword_sampling", "weight_decay", "decay_share")
        require_within(self, 0, 0.9999, "adam_beta1", "adam_beta2", "muon_momentum")
        require_within(self, 0, 2**32 - 1, "seed", "adam_steps")
        if self.row_lengths is not None and min(self.row_lengths, default=0) < 2:
            raise UserError(f"Training.row_lengths must be 2 or more, not {self.row_lengths}")


@dataclass(frozen=True)
class Annotation:
    """The shares of the pairs that teach a model to follow a glossary and to carry placeholders."""

    term_share: float = 0.0
    placeholder_share: float = 0.0
    placeholder_spans: int = 3  # the most in a pair
    # Of the terms, the share whose translation is replaced by another word, on both sides.
    surprise_share: float = 0.3

    @property
    def is_on(self) -> bool:
        return self.term_share + self.placeholder_share > 0

    def __post_init__(self) -> None:
        require_within(self, 0, 0.5, "term_share", "placeholder_share")
        require_within(self, 0, 1, "surprise_share")
        require_within(self, 1, 32, "placeholder_spans")


@dataclass(frozen=True)
class Budget:
    """How long to train: `steps`, or `minutes`, or else a number of steps that suits the corpus."""

    steps: int | None = None
    minutes: float | None = None
    epochs: float = 30.0
    min_steps: int = 1000
    max_steps: int = 200_000
    # Stands in for the three above on the built-in sample.
    sample_steps: int = 400

    def __post_init__(self) -> None:
        require_positive(self, *vars(self))
        if self.steps is not None and self.minutes is not None:
            raise UserError("give Budget.steps or Budget.minutes, not both")


@dataclass(frozen=True)
class Validation:
    """How training is watched on the dev set."""

    # The size of the dev sample. 0 switches validation off, and the last weights are kept.
    sentences: int = 300
    # The size of the sample that chooses among the last, best and averaged weights.
    final_sentences: int = 600
    # Roughly the share of the time that validation may take.
    time_share: float = 0.04
    # Validations without a new best before training winds up. None never stops early.
    patience: int | None = 8
    # The averaged weights lag behind by about this share of the steps so far.
    average_share: float = 0.08
    # None takes the run's own.
    beam: int | None = 1
    # The starting weights compete at the end too, and all on `final_sentences`.
    keep_start: bool = False

    def __post_init__(self) -> None:
        require_positive(self, "final_sentences", "time_share", "patience", "average_share")
        require_within(self, 0, 1_000_000, "sentences")
        SearchOptions(1 if self.beam is None else self.beam)
        require_within(self, 0, 1, "time_share", "average_share")


@dataclass(frozen=True)
class Saving:
    """How often checkpoints are written, and how many stay."""

    every_minutes: float = 2.0
    keep: int = 2

    def __post_init__(self) -> None:
        require_positive(self, *vars(self))


@dataclass(frozen=True)
class Export:
    """The exports that end a run."""

    int8: bool = True  # of the .tflite file
    shortlist: bool = False


@dataclass(frozen=True)
class Distillation:
    """What `tfnmt distill` trains the student on."""

    beam: int = 4
    keep_real_pairs: bool = False

    def __post_init__(self) -> None:
        require_within(self, 1, MAX_BEAM, "beam")


def require_positive(options: object, *names: str) -> None:
    """Refuses a setting that is 0 or less. None passes."""
    for name in names:
        value = getattr(options, name)
        if value is not None and value <= 0:
            raise UserError(f"{type(options).__name__}.{name} must be positive, not {value}")


def require_within(options: object, low: float, high: float, *names: str) -> None:
    """Refuses a setting outside the closed range from `low` to `high`."""
    for name in names:
        value = getattr(options, name)
        if not low <= value <= high:
            raise UserError(
                f"{type(options).__name__}.{name} must be from {low} to {high}, not {value}"
            )
