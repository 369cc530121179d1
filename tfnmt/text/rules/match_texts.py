"""A fuzzy match as a model reads it. `tfnmt.runtime.graph.matches` does the same in the graph."""

from tfnmt.text.normalize import normalize
from tfnmt.text.parallel import Pair
from tfnmt.text.patterns import rewritten
from tfnmt.text.rules import placeholders
from tfnmt.text.rules.line_rules import LineRules

MAX_MATCHES = 8  # of one text
MAX_MATCH_PIECES = 128  # of a side are read, END included
_MOST_CHARACTERS = 4000  # more than those pieces spell


def trimmed(side: str) -> str:
    return normalize(side[:_MOST_CHARACTERS])


def as_read(match: Pair, rules: LineRules, with_slots: bool) -> Pair:
    """A placeholder that stands once in the source has that one's slot in the target too."""
    source, target = map(trimmed, match)
    if not with_slots:
        return source, target
    (source, held), (target, own) = (
        placeholders.hold_back(rewritten(text, placeholders.IN_CORPORA))
        for text in (source, target)
    )
    numbers = [held.index(text) if held.count(text) == 1 else n for n, text in enumerate(own)]
    source, target = (
        normalize(placeholders.slotted(rewritten(text, rules.spacing), order))
        for text, order in ((source, None), (target, numbers))
    )
    return rewritten(source, rules.writing_slots), rewritten(target, rules.writing_slots)
