"""The text rules that a client of the `text` signature may want, as data. No TensorFlow."""

from typing import Any

from tfnmt.search.options import SearchOptions
from tfnmt.text.markers import BREAK, EDGE, HELD_END
from tfnmt.text.patterns import LETTER
from tfnmt.text.rules import numbers, sentences
from tfnmt.text.rules.folding import FOLDED
from tfnmt.text.rules.line_rules import CONTROLS, LineRules
from tfnmt.text.rules.placeholder_syntax import MARK, WRAPPED
from tfnmt.text.rules.placeholders import UNWRAPPING
from tfnmt.text.rules.profile import CorpusProfile

PATTERNS_FILE = "patterns.json"


def client_patterns(profile: CorpusProfile, options: SearchOptions) -> dict[str, Any]:
    """docs/tflite.md gives the order in which to run them."""
    rules, splits = LineRules(profile), options.split_sentences
    return {
        "patterns": {
            "placeholder": WRAPPED,
            "mark": MARK,
            "boundary": BREAK,
            "letter": LETTER,
            "capital": sentences.CAPITAL,
            "foldable": FOLDED,
        },
        "rewrites": {
            "placeholders": [*CONTROLS, *(rules.wrapping if options.protect_placeholders else [])],
            "breaks": [*rules.cleaning, *(sentences.BREAKS if splits else [])],
            "breaks_no_capitals": [
                *rules.cleaning,
                *(sentences.BREAKS_WITHOUT_CAPITALS if splits else []),
            ],
            "edges": [
                ("^((?s:.*))", rf"{EDGE}\1{BREAK}"),
                *(sentences.EDGES if splits else sentences.GAP_EDGES),
            ],
            "numbers": numbers.HOLDING,
            "spans": [(MARK, "\x02"), (HELD_END, "\x03")],
            "joins": [*UNWRAPPING, *sentences.JOINS],
        },
        "folds": rules.folds,
    }
