"""Characters with a meaning to tfnmt, from a corner of Unicode's last private plane."""

_FIRST = 0x10F000
MAX_LANGUAGES = 256


def _marks(start: int, count: int) -> list[str]:
    return [chr(_FIRST + start + offset) for offset in range(count)]


# What a model reads in place of a sentence's placeholders. The last also stands for any further.
SLOTS = _marks(0, 8)
# An annotated source: TERM_OPEN, the source term, TERM_TARGET, its translation, TERM_CLOSE.
# In the target, TERM_OPEN is the cue that stands before that translation.
TERM_OPEN, TERM_TARGET, TERM_CLOSE = _marks(8, 3)
# Opens the source of a back-translated pair. In a file it is spelt as SYNTHETIC_LABEL.
(SYNTHETIC,) = _marks(11, 1)
SYNTHETIC_LABEL = "<BT> "
# Each of these is a piece of every vocabulary.
PIECES = [*SLOTS, TERM_OPEN, TERM_TARGET, TERM_CLOSE, SYNTHETIC]

# The rest stand in a text only while it is being taken apart and put together.
# A placeholder is wrapped in the mark of its kind and HELD_END. A sentence never spans a BLOCK,
# and a SPACER parts two words as a space does.
KINDS = VALUE, ADDRESS, MARKUP, OPENER, CLOSER, SPACER, BLOCK = _marks(16, 7)
HELD_END, DOT, BREAK, EDGE, JOINT = _marks(23, 5)
# Before a capitalised word, what a lexicon knows of it: that it is written so, that it is a word
# in lower case, that it is made of known words, or nothing.
PROPER, ORDINARY, DERIVED, UNSEEN, INSIDE = _marks(28, 5)

RESERVED = f"[{chr(_FIRST)}-{chr(_FIRST + 2 * MAX_LANGUAGES - 1)}]"  # a pattern for them all


def language_marker(number: int) -> str:
    """Opens a source that is to be translated into a vocabulary's language of that number."""
    return chr(_FIRST + MAX_LANGUAGES + number)
