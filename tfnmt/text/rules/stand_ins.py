"""What a model that never learnt the slots reads in their place: X1 to X8, which it copies."""

from tfnmt.text.markers import CLOSER, OPENER, SLOTS
from tfnmt.text.patterns import UNSPACED, Rewrite

_STAND_INS = {slot: f"X{number}" for number, slot in enumerate(SLOTS, start=1)}
_IN_WORD = rf"[^\P{{L}}{UNSPACED}]|[0-9]"

WRITING: list[Rewrite] = list(_STAND_INS.items())
READING: list[Rewrite] = [(text, slot) for slot, text in WRITING]
# A text's own X5 is held back, so that it is not taken for a stand-in.
LOOK_ALIKE = f"[A-Za-z0-9]*X[1-{len(SLOTS)}][A-Za-z0-9]*"
# Of a marked text. A word that touches a stand-in would be copied with it, and not translated.
TAGS_APART: list[Rewrite] = [
    (f"({_IN_WORD})([{OPENER}{CLOSER}])", r"\1 \2"),
    (f"([{OPENER}{CLOSER}])({_IN_WORD})", r"\1 \2"),
]
