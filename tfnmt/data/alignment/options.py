"""The settings of `align`."""

from dataclasses import dataclass

from tfnmt.errors import UserError

METHODS = ("grow-diag-final-and", "intersection", "forward", "reverse")
SPLITS = ("auto", "spaces", "characters")
MAX_ITERATIONS = 100


@dataclass(frozen=True)
class AlignOptions:
    iterations: int = 5
    method: str = METHODS[0]  # how the links of the two directions are joined
    split: str = SPLITS[0]  # of Chinese and Japanese text; wordpieces are never split

    def __post_init__(self) -> None:
        if not isinstance(self.iterations, int) or not 1 <= self.iterations <= MAX_ITERATIONS:
            raise UserError(f"iterations must be from 1 to {MAX_ITERATIONS}, not {self.iterations}")
        for name, choices in (("method", METHODS), ("split", SPLITS)):
            if (value := getattr(self, name)) not in choices:
                raise UserError(f"{name} must be one of {', '.join(choices)}, not {value!r}")
