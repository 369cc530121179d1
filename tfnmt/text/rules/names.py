"""Makes placeholders of the names that a model has not learnt, so that they arrive as written.

Each capitalised word first gets a mark for what the lexicon knows of it. Rewrites then tell from
its neighbours whether it is a name. `tfnmt.runtime.graph.names` does the same in the graph.
"""

import functools

from tfnmt.text.markers import (
    ADDRESS,
    CLOSER,
    DERIVED,
    HELD_END,
    INSIDE,
    MARKUP,
    OPENER,
    ORDINARY,
    PROPER,
    UNSEEN,
    VALUE,
)
from tfnmt.text.patterns import Rewrite, compiled, holds, rewritten
from tfnmt.text.rules.lexicon import LEAST_STEM, Lexicon
from tfnmt.text.rules.placeholder_syntax import WRAPPED
from tfnmt.text.rules.sentences import BEFORE_NUMBERS, NEVER_LAST

_LETTERS = r"[\p{Lu}\p{Ll}\p{M}]"
NAME_SHAPE = _WORD = rf"(?:[OD]['’])?\p{{Lu}}{_LETTERS}+"
# Of these matches, those that are a NAME_SHAPE get a mark. The others are stepped over.
CAPITALISED = rf"{WRAPPED}|&[A-Za-z]+;|[\p{{Ll}}0-9]?(?:[OD]['’])?\p{{Lu}}(?:{_LETTERS}|[0-9_])*"
# A word is spelt like known ones if it shares enough runs of this many letters with them.
NGRAM, LONGEST_WORD = 5, 40
_MODEL_WORDS = 3000  # Of each list; all the words of a large corpus would hold nearly any run.
# A heading capitalises ordinary words. Running text has a long word without a capital.
RUNNING_TEXT = r"(?:^|[ (])\p{Ll}{4}|(?:^| )\p{Ll}+,? \p{Ll}+,? \p{Ll}|\p{Lo}| \p{Ll}+[.!?]"

UNLEARNT = f"[{DERIVED}{UNSEEN}]"
_MARKS = PROPER + ORDINARY + DERIVED + UNSEEN
_PARTICLES = "van|von|de|del|della|di|da|dos|du|la|le|bin|ibn|al|el|ter|ten"
_JOINER = rf"(?: (?:(?:{_PARTICLES})(?: der| den| la)?[ -]|(?:\p{{Lu}}\. ?){{1,3}})?|-)"
_TITLES = "Mr|Mrs|Ms|Miss|Dr|Prof|Sir|Herrn?|Frau|Mme|Mlle|Sr|Sra|Señora?|Signora?"
_ARTICLES = (
    "[Dd](?:e[mnrs]|ie|as)|[AaIi](?:m|ns)|[Vv]om|[Zz]u[mr]|[Bb]eim"
    "|(?:[KkMmDdSs]?ein|Ein|[Ii]hr|[Uu]nser)(?:e[mnrs]?)?|(?:[Dd]ies|[Jj]ed)e[mnrs]?"
    "|(?:[Vv]iel|[Mm]ehrer|[Ee]inig|[Aa]ll|[Bb]eid)e[nr]?|[Zz]wei|[Dd]rei|[Vv]ier|[Ff]ünf|[0-9]+"
)
_ADJECTIVE = r"(?:[\p{Ll}-]+e[mnrs]?,?|rosa|lila|und)"

_VALUE = f"[{VALUE}{ADDRESS}][^{HELD_END}]*{HELD_END}"
_TAG = f"[{MARKUP}{OPENER}{CLOSER}][^{HELD_END}]*{HELD_END}"
# INSIDE stands before the mark of a word that does not open its sentence.
_PLACING: list[Rewrite] = [
    (
        rf"((?:[\p{{L}}\p{{M}}\p{{N}})”’,;，]|{_VALUE})(?:[ (/&–—-]|{_TAG}){{0,6}})([{_MARKS}])",
        rf"\1{INSIDE}\2",
    )
]
_AFTER_TITLES: list[Rewrite] = [
    (rf"([{_MARKS}](?:{_TITLES})\.? ){INSIDE}?[{ORDINARY}{DERIVED}]", rf"\1{UNSEEN}")
]
# What only looks like a form of a known word is a name if nothing else explains its capital.
_IN_RUNNING_TEXT: list[Rewrite] = [
    (f"{INSIDE}{DERIVED}", INSIDE + UNSEEN),
    *[
        (rf"{INSIDE}{ORDINARY}({_WORD}{_JOINER}{INSIDE}?{UNSEEN})", rf"{INSIDE}{UNSEEN}\1"),
        (rf"({UNSEEN}{_WORD}{_JOINER}){INSIDE}?[{ORDINARY}{DERIVED}]", rf"\1{UNSEEN}"),
    ]
    * 2,
    (rf"{DERIVED}({_WORD}{_JOINER}{INSIDE}?{UNSEEN})", rf"{UNSEEN}\1"),
]
_AMONG_NOUNS: list[Rewrite] = [
    (
        rf"((?:^|[^\p{{L}}])(?:{_ARTICLES})(?: {_ADJECTIVE}){{0,4}} {INSIDE}){UNSEEN}",
        rf"\1{DERIVED}",
    ),
    # A compound is a noun if its last part is.
    *[(rf"{UNSEEN}({_WORD}-{INSIDE}[{PROPER}{DERIVED}])", rf"{DERIVED}\1")] * 2,
    *[(rf"([{PROPER}{DERIVED}]{_WORD}-{INSIDE}){UNSEEN}", rf"\1{DERIVED}")] * 2,
    (f"([0-9]-{INSIDE}){UNSEEN}", rf"\1{DERIVED}"),
]
_WRAPPING: list[Rewrite] = [
    (INSIDE, ""),
    # A held abbreviation would leave a full stop that ends the sentence.
    (rf"{UNSEEN}((?:{NEVER_LAST})\. ){UNSEEN}", rf"{UNSEEN}\1"),
    (rf"{UNSEEN}((?:{NEVER_LAST}|{BEFORE_NUMBERS})\. (?:[^\p{{Lu}}]|$))", r"\1"),
    (
        rf"(^|[^\p{{L}}.])((?:\p{{Lu}}\. ?){{1,3}}){UNSEEN}|{UNSEEN}",
        rf"\1{UNSEEN}\2",
    ),
    (
        rf"{UNSEEN}((?:(?:{NEVER_LAST}|\p{{Lu}})\. ?)*{_WORD})|[{_MARKS}]",
        rf"{VALUE}\1{HELD_END}",
    ),
    (VALUE + HELD_END, ""),
]
# After the glossary has had each word, the words of a name share a slot. A pass joins them in twos.
JOINING: list[Rewrite] = [
    (rf"({VALUE}\p{{Lu}}[^{HELD_END}]*){HELD_END}({_JOINER}){VALUE}(\p{{Lu}})", r"\1\2\3")
] * 3


class NameRules:
    def __init__(self, lexicon: Lexicon) -> None:
        self._lexicon = lexicon
        words, proper = lexicon.words.split(), lexicon.capitalised.split()
        self.kinds = dict.fromkeys(words, ORDINARY) | dict.fromkeys(proper, PROPER)
        endings = lexicon.endings.replace(" ", "|")
        self.stemming: list[Rewrite] = [(f"^(.{{{LEAST_STEM},}}?)(?:{endings}){{0,2}}$", r"\1")]
        # Where every noun has a capital, most unseen words are nouns.
        self.least_ngrams = 3 if lexicon.capitalises_nouns else 5
        self.in_heading = [*_AFTER_TITLES, *_WRAPPING]
        self.in_text = [*_PLACING, *_IN_RUNNING_TEXT, *self.in_heading]
        if lexicon.capitalises_nouns:
            self.in_text = self.in_heading = [*_PLACING, *_AMONG_NOUNS, *self.in_heading]

    @functools.cached_property
    def stems(self) -> dict[str, str]:
        """The mark of a word that has one of these stems, and is not itself in `kinds`."""
        is_proper = {PROPER: not self._lexicon.capitalises_nouns, ORDINARY: False}
        return {
            rewritten(word, self.stemming): PROPER if is_proper[kind] else DERIVED
            for word, kind in self.kinds.items()
            if len(word) >= LEAST_STEM
        }

    @functools.cached_property
    def ngrams(self) -> frozenset[str]:
        lists = self._lexicon.words, self._lexicon.capitalised
        common = (word for words in lists for word in words.split()[:_MODEL_WORDS])
        return frozenset(ngram for word in common for ngram in _ngrams(word))

    def may_be_in(self, line: str) -> bool:
        """Whether one of its capitalised words is not in the lexicon."""
        new = (w for w in compiled(CAPITALISED).findall(line) if w.lower() not in self.kinds)
        return any(map(compiled(NAME_SHAPE).fullmatch, new))

    def wrapped(self, line: str) -> str:
        """`line` has its other placeholders wrapped."""
        marked = compiled(CAPITALISED).sub(lambda match: self._marked(match[0]), line)
        if not holds(marked, UNLEARNT):
            return line
        return rewritten(marked, self.in_text if holds(line, RUNNING_TEXT) else self.in_heading)

    def _marked(self, word: str) -> str:
        if not compiled(NAME_SHAPE).fullmatch(word):
            return word
        key = word.lower()
        if kind := self.kinds.get(key) or self.stems.get(rewritten(key, self.stemming)):
            return kind + word
        shared = sum(ngram in self.ngrams for ngram in _ngrams(key))
        return (DERIVED if shared >= self.least_ngrams else UNSEEN) + word


def _ngrams(word: str) -> list[str]:
    text = f" {word} "[:LONGEST_WORD]
    return [text[start : start + NGRAM] for start in range(len(text) - NGRAM + 1)]
