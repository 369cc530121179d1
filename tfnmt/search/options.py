"""The settings of a search. No TensorFlow, so that the TFLite runtime can read them."""

from dataclasses import dataclass

from tfnmt.errors import UserError

MAX_BEAM = 64
_RATIO_WITHOUT_DATA = 2.0


@dataclass(frozen=True)
class SearchOptions:
    """score = log P / ((5 + length) / 6) ** length_penalty + coverage_penalty * coverage."""

    beam: int = 4
    length_penalty: float = 1.0
    coverage_penalty: float = 0.0
    # Drops pieces this far below their step's best, and finished hypotheses this far below the
    # best one. None switches pruning off.
    prune_margin: float | None = 3.0
    # Stops once every live hypothesis scores this far below the finished ones that are wanted.
    # None goes on for as long as one could still win.
    stop_margin: float | None = 0.2
    # A translation holds at most length_ratio * source pieces + length_margin pieces, END included.
    # With None, a run takes the ratio from its training pairs.
    length_ratio: float | None = None
    length_margin: int = 6
    # Lets the unknown word out, as the source word with the most attention. With None, a run does
    # so if its target vocabulary has unknown words.
    copy_unknowns: bool | None = None

    @property
    def cap_ratio(self) -> float:
        """`length_ratio`, or a generous one for a model that comes with no run."""
        return _RATIO_WITHOUT_DATA if self.length_ratio is None else self.length_ratio

    def __post_init__(self) -> None:
        if not isinstance(self.beam, int) or not 1 <= self.beam <= MAX_BEAM:
            raise UserError(f"the beam must be from 1 to {MAX_BEAM}, not {self.beam!r}")
        weights = "length_penalty", "coverage_penalty"
        for name in (*weights, "stop_margin", "length_ratio", "length_margin"):
            if (getattr(self, name) or 0) < 0:
                raise UserError(f"{name} must not be negative; received {getattr(self, name)}")
        if self.prune_margin is not None and self.prune_margin <= 0:
            raise UserError(f"prune_margin must be positive or None, not {self.prune_margin}")
