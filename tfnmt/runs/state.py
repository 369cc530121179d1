"""What a checkpoint holds besides arrays."""

from dataclasses import dataclass, field


@dataclass
class TrainingState:
    """Stored as JSON, under these names. A new field needs a default, for older checkpoints."""

    step: int = 0  # batches taken, skipped ones included
    seconds: float = 0.0
    # Of each worker's next batch.
    positions: list[list[int]] = field(default_factory=lambda: [[0, 0]])
    target_tokens: int = 0
    target_places: int = 0  # tokens and padding
    skipped: int = 0
    skipped_in_a_row: int = 0

    # The budget that the shares below refer to: ["steps" or "minutes", amount].
    budget: list[str | float] = field(default_factory=list)
    # The last rate, as a share of the peak.
    rate_share: float = 0.0
    # The share of the budget spent when the dev score was found to have stalled.
    stalled_at: float | None = None

    best_merit: float | None = None  # the best dev score
    validations_since_best: int = 0
    validated_at: float = 0.0
    validated_at_tokens: int = 0
