"""How a source's int32 ids tell a dictionary's terms, and which entry each is.

A piece's *mark* is 0 outside a term, 1 in one, and FIRST_ENTRY + n in the dictionary's entry n if
the dictionary has translations. Both functions take an int, an array or a tensor.
"""

from typing import Any

from tfnmt.text.special_ids import TERM_FLAG

FIRST_ENTRY = 2
# With translations, an id has 16 bits for the piece and 15 for the entry.
MAX_PIECES, MAX_ENTRIES = 1 << 16, 32_000


def flag_of(mark: Any) -> Any:
    """What is added to the id of a piece with this mark."""
    return _at_least(mark, 1) * TERM_FLAG + _at_least(mark, FIRST_ENTRY) * (
        TERM_FLAG + (mark - FIRST_ENTRY) * MAX_PIECES
    )


def unflagged(flagged: Any) -> tuple[Any, Any]:
    """The piece and its mark."""
    blocks, first = flagged // MAX_PIECES, 2 * TERM_FLAG // MAX_PIECES
    is_term, is_entry = _at_least(blocks, first // 2), _at_least(blocks, first)
    flag = (is_term - is_entry) * TERM_FLAG + is_entry * blocks * MAX_PIECES
    return flagged - flag, is_term + is_entry * (blocks - first + 1)


def _at_least(value: Any, least: int) -> Any:
    """1 or 0, for values from 0 to 2^15. A tensor's comparison would need a cast."""
    return (value + (MAX_PIECES - least)) // MAX_PIECES
