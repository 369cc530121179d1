"""Where fine-tuning starts the pieces that a pretrained model has never learnt."""

import unicodedata

import numpy as np

from tfnmt.text.markers import SLOTS
from tfnmt.text.patterns import compiled
from tfnmt.text.special_ids import UNKNOWN
from tfnmt.text.tokenizers.tokenizer import Tokenizer

_ACRONYM = "[A-Z]{2,3}"
_ACRONYMS_A_SLOT = 8
_SLOT_LENGTH = 1.2  # beside an acronym's, so that the slot is the likeliest copy of itself


def with_new_characters(table: np.ndarray, old: Tokenizer, new: Tokenizer) -> np.ndarray:
    """The model has read and written each as the unknown piece, and may know a plainer form."""
    rows, mean = [], table.mean(0)
    for piece in new.pieces[old.size :]:
        forms = piece.swapcase(), unicodedata.normalize("NFKD", piece)[0]
        # With the unknown piece's own row, it would be written wherever any other is meant.
        relatives = [table[old.ids[form]] for form in forms if form in old.ids] or [mean]
        rows.append((table[UNKNOWN] + np.mean(relatives, 0)) / 2)
    return np.concatenate([table, rows]) if rows else table


def with_slots(table: np.ndarray, tokenizer: Tokenizer, other_side: Tokenizer) -> np.ndarray:
    """Each slot becomes a blend of acronyms, which a translator copies from the first step on."""
    shared = tokenizer.ids.keys() & other_side.ids.keys()
    acronyms = sorted(filter(compiled(_ACRONYM).fullmatch, shared))
    if len(acronyms) < 2 * len(SLOTS):
        return table
    rows = table[[tokenizer.ids[piece] for piece in acronyms]]
    centre, table = rows.mean(0), table.copy()
    slots = [tokenizer.ids[slot] for slot in SLOTS]
    if table.ndim == 1:  # biases
        table[slots] = centre
        return table
    offsets = np.random.default_rng(0).permutation(rows - centre)
    length = _SLOT_LENGTH * np.linalg.norm(offsets, axis=1).mean()
    for number, slot in enumerate(slots):
        blend = offsets[number :: len(slots)][:_ACRONYMS_A_SLOT].sum(0)
        table[slot] = centre + length * blend / np.linalg.norm(blend)
    return table
