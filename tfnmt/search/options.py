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

    # Writes each glossary term's translation into the source. With None, a run does so if it was
    # trained on such annotations.
    annotate_terms: bool | None = None
    # Makes the search put each glossary term in, and draws it there by this much.
    force_terms: bool = True
    term_bonus: float = 4.0

    # What happens to a line around the search.
    split_sentences: bool = True
    protect_placeholders: bool = True
    restore_capitals: bool = True

    @property
    def cap_ratio(self) -> float:
        """`length_ratio`, or a generous one for a model that comes with no run."""
        return _RATIO_WITHOUT_DATA if self.length_ratio is None else self.length_ratio

    def __post_init__(self) -> None:
        if not isinstance(self.beam, int) or not 1 <= self.beam <= MAX_BEAM:
            raise UserError(f"the beam must be from 1 to {MAX_BEAM}, not {self.beam!r}")
        weights = "length_penalty", "coverage_penalty", "term_bonus"
        for name in (*weights, "stop_margin", "length_ratio", "length_margin"):
            if (getattr(self, name) or 0) < 0:
                raise UserError(f"{name} must not be negative; received {getattr(self, name)}")
        if self.prune_margin is not None and self.prune_margin <= 0:
            raise UserError(f"prune_margin must be positive or None, not {self.prune_margin}")


@dataclass(frozen=True)
class Sampling:
    """Draws each piece from softmax(logits / temperature), or from the `top_k` likeliest."""

    temperature: float = 1.0
    top_k: int | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        if not 0.01 <= self.temperature <= 100:
            raise UserError(f"the temperature must be from 0.01 to 100, not {self.temperature}")
        if (self.top_k is not None and self.top_k < 1) or self.seed < 0:
            raise UserError("top-k must be at least 1, and the seed at least 0")
