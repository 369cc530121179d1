"""Other spellings of letters and punctuation, and the plain ones that a model reads instead."""

import functools
import html.entities
import itertools
import unicodedata
from collections.abc import Mapping

from tfnmt.text.patterns import compiled

_ACCENTS = "acute|grave|circ|uml|tilde|cedil|ring|slash|caron|lig"
_LATIN_CODES = "#(?:19[2-9]|[23][0-9]{2})|#x(?:[C-Fc-f]|1[0-8])[0-9A-Fa-f]"
LETTER_ENTITY = f"&(?:[A-Za-z]{{1,2}}(?:{_ACCENTS})|shy|{_LATIN_CODES});"
APOSTROPHE_ENTITY = "&(?:apos|rsquo|#0?39|#x27|#8217|#x2019);"

_PUNCTUATION = {
    **dict.fromkeys("“”„‟«»", '"'),
    **dict.fromkeys("‘’‚‛‹›ʼ´", "'"),
    **dict.fromkeys("‐‑‒–−", "-"),
    **dict.fromkeys("—―", " - "),
    "…": "...",
}
# Radicals that PDFs give for Han characters, ligatures, Arabic presentation forms, full-width
# forms and mathematical letters. NFKC would also flatten ², ½ and ™, which mean something else.
_COMPATIBLE = (
    "ĲĳſǄ-ǌ\u2f00-\u2fd5\ufb00-\ufdc7\ufe70-\ufefc！＂＇-），-．：；？Ａ-Ｚａ-ｚ\uff66-\uff9f"
    "\U0001d400-\U0001d6a3"
)
FOLDABLE = "".join(_PUNCTUATION) + _COMPATIBLE  # the inside of a character class
FOLDED = f"{LETTER_ENTITY}|{APOSTROPHE_ENTITY}|[{FOLDABLE}]"


@functools.cache
def folds() -> dict[str, str]:
    """For each foldable character, and each entity of a letter or an apostrophe."""
    characters = map(chr, itertools.chain(range(0x100, 0x10000), range(0x1D400, 0x1D6A4)))
    table = {
        character: unicodedata.normalize("NFKC", character)
        for character in compiled(f"[{FOLDABLE}]").findall("".join(characters))
    }
    entities = [f"&{name}" for name in html.entities.html5]
    for code in (39, 0x2019, *range(192, 400)):
        entities += f"&#{code};", f"&#0{code};", f"&#x{code:x};", f"&#x{code:X};"
    for entity in entities:
        if compiled(FOLDED).fullmatch(entity):
            table[entity] = html.unescape(entity).replace("\u00ad", "").replace("’", "'")
    return table | _PUNCTUATION


def folded(text: str, table: Mapping[str, str]) -> str:
    return compiled(FOLDED).sub(lambda match: table.get(match[0], match[0]), text)
