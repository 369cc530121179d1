"""The patterns that depend on what a model has learnt. Python and the graph both run them."""

import functools

from tfnmt.text.markers import CLOSER, OPENER, RESERVED, VALUE
from tfnmt.text.normalize import normalize
from tfnmt.text.patterns import UNSPACED, Rewrite, compiled, escaped, rewritten
from tfnmt.text.rules import placeholder_syntax as syntax
from tfnmt.text.rules import stand_ins
from tfnmt.text.rules.capitals import DOTLESS_LANGUAGES, before_lower
from tfnmt.text.rules.folding import APOSTROPHE_ENTITY, FOLDABLE, LETTER_ENTITY, folded, folds
from tfnmt.text.rules.names import JOINING, NameRules
from tfnmt.text.rules.placeholders import marked_corpus_text
from tfnmt.text.rules.profile import CorpusProfile

# Tabs and line feeds stay, for the gaps between sentences.
CONTROLS: list[Rewrite] = [
    ("\r\n", "\n"),
    (r"[\x00-\x08\x0b-\x1f\x7f-\x9f" + "\u2028\u2029\u2581]", " "),
    (RESERVED, "\ufffd"),
]
# A single space before a line is a slip; more are its indent.
TRIMMING: list[Rewrite] = [("^[ \t\n]*\n", ""), ("^ ([^ \t])", r"\1")]

_OTHER_SPACES = "\u00a0\u1680\u202f\u205f\u3000" + "".join(map(chr, range(0x2000, 0x200B)))
_INVISIBLE = "\u00ad\u034f\u061c\u180e\ufeff" + "".join(
    map(chr, [*range(0x200B, 0x2010), *range(0x202A, 0x202F), *range(0x2060, 0x2070)])
)
_PUNCTUATION = r""".,;:!?'"()/\-"""  # Every model gets these, however few it has seen.
_PLAIN_WORD = r"(?:\p{Lu}?[\p{Ll}\p{Lo}\p{M}]+|\p{Lu})"
# One sentence of ordinary words, which no other rule would touch. Most lines are such.
PLAIN_LINE = f"{_PLAIN_WORD}(?:(?:,? |[-'，]){_PLAIN_WORD})*[.!?。]?"

_HOLDING_LOOK_ALIKES = syntax.wrapping(
    (None, syntax.WRAPPED), (VALUE, stand_ins.LOOK_ALIKE), (None, "[A-Za-z0-9]+")
)


class LineRules:
    def __init__(self, profile: CorpusProfile) -> None:
        self.profile = profile
        known = escaped(profile.characters)
        scripts = "".join(rf"\p{{{script}}}" for script in profile.scripts)
        # What the model cannot read: letters of other scripts, and numerals and signs it never met.
        letter = rf"[^\P{{L}}\p{{Common}}{scripts}{known}]"
        numeral = rf"[^\P{{N}}0-9{known}]"
        sign = rf"[^\p{{L}}\p{{M}}\p{{N}}\p{{Z}}\p{{C}}{_PUNCTUATION}{FOLDABLE}{known}]"
        spaces, invisible = (
            "".join(c for c in group if c not in profile.characters)
            for group in (_OTHER_SPACES, _INVISIBLE)
        )
        # A PLAIN_LINE that holds one of these is not plain after all.
        self.unusual = f"{letter}|{sign}|[\ufe0f\u034f\u3164]"

        word = rf"[^\P{{L}}{UNSPACED}]*"
        between = r"[\p{M}\p{N}\p{P}\p{Zs}\p{Cf}]*"
        brackets = [
            escaped(c for c in side if c not in profile.characters) for side in ("([<", ")]>")
        ]
        self.wrapping: list[Rewrite] = [
            *syntax.SYNTAX,
            *([] if profile.words_like_identifiers else syntax.IDENTIFIERS),
            *syntax.wrapping(
                (None, f"{syntax.WRAPPED}|{LETTER_ENTITY}|{APOSTROPHE_ENTITY}"),
                *((k, f"[{b}]") for k, b in zip((OPENER, CLOSER), brackets, strict=True) if b),
                (
                    VALUE,
                    rf"{word}(?:{letter}(?:{between}{letter})*\p{{M}}*|{numeral}+){word}|{sign}",
                ),
                (None, word[:-1] + "+"),
            ),
            *(_HOLDING_LOOK_ALIKES if profile.stand_ins else []),
            *syntax.BY_NEIGHBOURS,
        ]
        self.names = NameRules(profile.lexicon) if profile.lexicon else None
        self.joining_names = JOINING if self.names else []
        # A space without a piece would glue its neighbours into an unknown word. One that the
        # sources had stays beside punctuation and digits, as in French.
        between_letters = (rf"(\p{{L}})[{_OTHER_SPACES}](\p{{L}})", r"\1 \2")
        self.cleaning: list[Rewrite] = [
            (f"[\x00{invisible}]", ""),
            (f"[\x00{spaces}]", " "),
            *[between_letters] * 2,
        ]
        # The translation of a source without any of these has no reason to hold a number.
        self.has_numbers = "|".join([r"\p{N}", *map(_as_word, profile.number_words)])
        if profile.pretrained:  # It may write "twenty" in digits, and its number words are unknown.
            self.has_numbers = "."
        # Such a model places a stand-in better than a forced term, and may repeat forced bytes.
        self.held_forms = "." if profile.pretrained else None
        # Before slots take the place of the marks, and around the search.
        self.spacing, self.writing_slots, self.reading_slots = (
            rewrites if profile.stand_ins else []
            for rewrites in (stand_ins.TAGS_APART, stand_ins.WRITING, stand_ins.READING)
        )

    @functools.cached_property
    def folds(self) -> dict[str, str]:
        """What a model reads for a match of FOLDED, unless the sources had that spelling."""
        known = set(self.profile.characters)
        return {text: plain for text, plain in folds().items() if text not in known}

    def is_dotless(self, language: str | None) -> bool:
        """Whether the capital of i is İ, in a translation into `language`."""
        if language is None:
            return self.profile.dotless_target
        return language.partition("-")[0] in DOTLESS_LANGUAGES


def readings(line: str) -> set[str]:
    """The line, normalised, in each of the ways in which some model's rules could spell it."""
    if compiled(PLAIN_LINE).fullmatch(line) and line.isascii():
        return {normalize(line)}
    spaced = rewritten(line, [*CONTROLS, (f"[{_OTHER_SPACES}]", " ")])
    texts = {spaced, marked_corpus_text(spaced)}
    texts |= {compiled(f"[{_INVISIBLE}]").sub("", text) for text in texts}
    texts |= {folded(text, folds()) for text in texts}
    texts |= {rewritten(text, before_lower(dotless)) for text in texts for dotless in (False, True)}
    return set(map(normalize, texts))


def _as_word(word: str) -> str:
    if compiled(f"[{UNSPACED}]").match(word):
        return word
    return f"(?:^|[^A-Za-z])(?i:{escaped(word)})(?:$|[^a-z])"
