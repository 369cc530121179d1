"""The settings of `prepare`."""

from dataclasses import dataclass

from tfnmt.errors import UserError

VOCABULARY_KINDS = ("bpe", "unigram", "words", "mixed", "characters", "lattice")
MAX_DEV_PAIRS = 100_000
LEAST_PAIRS = 5  # that must hold a piece or a term, for an export to show it to strangers
_RANGES = {
    "vocabulary_size": (300, 256_000),
    "new_pieces": (0, 100_000),
    "dictionary_size": (0, 1_000_000),
    "max_length": (1, 4096),
    "held_out_pairs": (1, 20_000),
    "seed": (0, 2**63 - 1),
}


@dataclass(frozen=True)
class PrepareOptions:
    vocabulary_size: int = 8000  # an upper bound: a small corpus gets fewer pieces
    shared_vocabulary: bool = True  # if both sides are of one kind
    vocabulary_kind: str = "bpe"
    source_kind: str | None = None  # overrides `vocabulary_kind`
    target_kind: str | None = None
    new_pieces: int = 0  # the most to add to a vocabulary that is given
    dictionary_size: int = 0  # how many terms to find, if no dictionary is given
    mask_placeholders: bool = True
    monolingual: bool = False
    max_length: int = 256  # pieces a side
    max_ratio: float = 3.0  # how many times a pair's length ratio may differ from the typical one
    drop_misaligned: bool = False
    # The alignment score that a pair needs is the one that this share of false pairs fall below.
    misaligned_caught: float = 0.95
    held_out_pairs: int = 1000  # without a dev set; never more than a twentieth of the corpus
    seed: int = 0  # decides the order of the pairs, and which are held out
    # The dictionary keeps its translations; one that is found gets the aligner's.
    term_translations: bool = False

    @property
    def kinds(self) -> tuple[str, str]:
        return self.source_kind or self.vocabulary_kind, self.target_kind or self.vocabulary_kind

    @property
    def shares_vocabulary(self) -> bool:
        return self.shared_vocabulary and len(set(self.kinds)) == 1

    def __post_init__(self) -> None:
        for name, (least, most) in _RANGES.items():
            value = getattr(self, name)
            if not isinstance(value, int) or not least <= value <= most:
                raise UserError(
                    f"{name} must be a whole number from {least} to {most:,}, not {value!r}"
                )
        for kind in (self.vocabulary_kind, *self.kinds):
            if kind not in VOCABULARY_KINDS:
                raise UserError(
                    f"a vocabulary's kind must be one of {', '.join(VOCABULARY_KINDS)}, "
                    f"not {kind!r}"
                )
        if not isinstance(self.max_ratio, int | float) or not 1 < self.max_ratio <= 1e6:
            raise UserError(
                f"max_ratio must be above 1 and at most 1,000,000, not {self.max_ratio!r}"
            )
        if not 0 < self.misaligned_caught < 1:
            raise UserError(f"misaligned_caught must lie between 0 and 1: {self.misaligned_caught}")
        if self.monolingual and (self.drop_misaligned or not self.shares_vocabulary):
            raise UserError("monolingual text has one vocabulary, and no pairs to be misaligned")
