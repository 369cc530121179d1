"""What the text rules need to know of the corpus that a model learnt from."""

import dataclasses
import itertools
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from tfnmt.text.markers import RESERVED
from tfnmt.text.parallel import Pair
from tfnmt.text.patterns import compiled, escaped, holds
from tfnmt.text.rules.checks import Thresholds
from tfnmt.text.rules.folding import FOLDABLE
from tfnmt.text.rules.lexicon import LEAST_PAIRS, Lexicon
from tfnmt.text.rules.numbers import DIGIT
from tfnmt.text.rules.placeholder_syntax import IDENTIFIER
from tfnmt.text.special_ids import END
from tfnmt.text.tokenizers.tokenizer import Tokenizer
from tfnmt.text.units import split_units, unit_key

# RE2 knows these too. A letter of any other script is listed by itself.
_SCRIPTS = (
    "Latin Cyrillic Greek Arabic Hebrew Han Hiragana Katakana Hangul Bopomofo Thai Lao Khmer "
    "Myanmar Tibetan Devanagari Bengali Gurmukhi Gujarati Oriya Tamil Telugu Kannada Malayalam "
    "Sinhala Georgian Armenian Ethiopic Thaana Syriac Mongolian Cherokee Tifinagh"
)
_ONE_IN_SENTENCES = 1000  # A model has learnt little of what is rarer than this,
_ENOUGH_SENTENCES = 100  # unless the corpus is so large that it stands in this many.
_NUMBER_WORD_SHARE = 0.2
_SCRIPT_SHARE = 0.01  # of a vocabulary's pieces
_IDENTIFIER_SHARE = 0.25
_DOTLESS_SHARE = 0.02  # of all characters; Turkish has about twice that
_HAN_NUMERALS = tuple("十廿百千万萬亿億")


@dataclass(frozen=True)
class CorpusProfile:
    scripts: tuple[str, ...]  # of the sources
    characters: str  # of the sources, other than those scripts' ordinary letters
    number_words: tuple[str, ...] = ()  # of the sources: their targets often have new digits
    # Whether the sources spell ordinary words as in sinh_viên or isiZulu.
    words_like_identifiers: bool = False
    dotless_source: bool = False  # whether I is the capital of ı
    dotless_target: bool = False
    thresholds: Thresholds = field(default_factory=Thresholds)  # set from the dev set
    # Whether the model first learnt from a large corpus that is not at hand.
    pretrained: bool = False
    stand_ins: bool = False  # whether it has yet to learn the slots
    lexicon: Lexicon | None = None  # Without one, names are read as any word is.

    @classmethod
    def of_pairs(cls, pairs: Sequence[Pair]) -> "CorpusProfile":
        """`pairs` are distinct, and as a model reads them."""
        sources, targets = ([pair[side] for pair in pairs] for side in (0, 1))
        least = min(len(pairs) / _ONE_IN_SENTENCES, _ENOUGH_SENTENCES)
        counts = Counter(character for source in sources for character in set(source))
        # By script first: each of a corpus's Han characters may be rare.
        scripts = _scripts_of(counts)
        scripts = [s for s in scripts if _count_holding(sources, rf"\p{{{s}}}", least) >= least]
        common = (character for character, count in counts.items() if count >= least)
        enough = _IDENTIFIER_SHARE * len(sources)
        hinted = [source for source in sources if holds(source, "_|[a-z][A-Z]")]
        return cls(
            tuple(scripts),
            _beyond(scripts, common),
            _number_words(pairs),
            _count_holding(hinted, IDENTIFIER, enough) > enough,
            _is_dotless(sources),
            _is_dotless(targets),
        )

    @classmethod
    def of_tokenizer(cls, source: Tokenizer) -> "CorpusProfile":
        """The best guess without the corpus. A shared vocabulary also holds the targets' text."""
        pieces = list(zip(source.pieces, source.surfaces, strict=True))[END + 1 :]
        learnt = (surface for piece, surface in pieces if not piece.startswith("<0x"))
        texts = [surface.decode() for surface in learnt]
        # Single characters come commonest first. A rare sign may be the targets' alone.
        rare = itertools.dropwhile(lambda text: text != "'", (t for t in texts if len(t) == 1))
        doubtful = {text for text in rare if not text.isascii() and not text.isalpha()}
        characters = {character for text in texts if text not in doubtful for character in text}
        scripts = _scripts_of(characters)
        return cls(tuple(scripts), _beyond(scripts, characters), _HAN_NUMERALS)

    @classmethod
    def of_anything(cls) -> "CorpusProfile":
        """For splitting text that no particular model is to read."""
        return cls(tuple(_SCRIPTS.split()), "()\u00a0\u202f\u200b\u200c\u200d。！？۔؟।")

    @classmethod
    def of_pretrained(cls, source: Tokenizer) -> "CorpusProfile":
        """Such a model has learnt no bytes, so it reads no script whole: only listed characters.

        The stray letters of a script in which its vocabulary has hardly a piece do not count.
        """
        texts = [source.surfaces[n].decode() for n, p in enumerate(source.pieces) if p[:3] != "<0x"]
        letters = {text for text in texts if len(text) == 1 and not holds(text, r"[\p{C}\p{Z}]")}
        least = _SCRIPT_SHARE * len(texts)
        for script in (rf"\p{{{name}}}" for name in _scripts_of(letters) if name != "Latin"):
            if _count_holding(texts, script, least) < least:
                letters = {letter for letter in letters if not holds(letter, script)}
        return cls((), "".join(sorted(letters)), pretrained=True, stand_ins=True)

    @classmethod
    def of_json(cls, stored: dict[str, Any]) -> "CorpusProfile":
        given = {k: v for k, v in stored.get("thresholds", {}).items() if hasattr(Thresholds, k)}
        lexicon = stored.get("lexicon") and Lexicon(**stored["lexicon"])
        stored = stored | {"thresholds": Thresholds(**given), "lexicon": lexicon}
        profile = cls(**stored)
        scripts = tuple(script for script in _SCRIPTS.split() if script in profile.scripts)
        return dataclasses.replace(
            profile, scripts=scripts, number_words=tuple(profile.number_words)
        )

    def with_that_of(self, earlier: "CorpusProfile", source: Tokenizer) -> "CorpusProfile":
        """For a model that has learnt from both corpora."""
        if earlier.pretrained:  # It still reads only the characters that have pieces.
            own = "".join(rf"\p{{{script}}}" for script in self.scripts) + escaped(self.characters)
            learnt = {piece for piece in source.pieces if compiled(f"[ {own}]").fullmatch(piece)}
            characters = "".join(sorted({*earlier.characters, *learnt}))
            return dataclasses.replace(
                self, scripts=(), characters=characters, pretrained=True, lexicon=None
            )
        # Without the earlier lexicon, words that the model knows would be taken for names.
        lexicon = self.lexicon and earlier.lexicon and self.lexicon.with_that_of(earlier.lexicon)
        return dataclasses.replace(
            self,
            scripts=tuple(dict.fromkeys(self.scripts + earlier.scripts)),
            characters="".join(sorted({*self.characters, *earlier.characters})),
            number_words=tuple(sorted({*self.number_words, *earlier.number_words})),
            lexicon=lexicon,
        )


def _scripts_of(characters: Iterable[str]) -> list[str]:
    letters = "".join(filter(str.isalpha, characters))
    return [script for script in _SCRIPTS.split() if holds(letters, rf"\p{{{script}}}")]


def _beyond(scripts: list[str], characters: Iterable[str]) -> str:
    of_script = "".join(rf"\p{{{script}}}" for script in scripts)
    implied = compiled(rf"(?=\p{{L}})(?![{FOLDABLE}])[A-Z{of_script}]|[ 0-9]|{RESERVED}")
    return implied.sub("", "".join(sorted(characters)))


def _count_holding(texts: Iterable[str], pattern: str, enough: float) -> int:
    """It stops past `enough`."""
    count = 0
    for text in texts:
        count += holds(text, pattern)
        if count > enough:
            break
    return count


def _number_words(pairs: Sequence[Pair]) -> tuple[str, ...]:
    def words(text: str) -> set[str]:
        return {key for key in map(unit_key, split_units(text)) if key.isalpha()}

    spelling = [
        source for source, target in pairs if holds(target, "[0-9]{2}") and not holds(source, DIGIT)
    ]
    counts = Counter(word for source in spelling for word in words(source))
    likely = {word for word, count in counts.items() if count >= LEAST_PAIRS}
    totals = Counter(word for source, _ in pairs if likely for word in words(source) & likely)
    return tuple(sorted(w for w in likely if counts[w] >= _NUMBER_WORD_SHARE * totals[w]))


def _is_dotless(texts: Sequence[str]) -> bool:
    return sum(text.count("ı") for text in texts) > _DOTLESS_SHARE * sum(map(len, texts))
