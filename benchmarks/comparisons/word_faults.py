"""Counts the words that a translation repeats or drops, which BLEU does not tell apart."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from tfnmt.data.alignment.lexicon import Entry
from tfnmt.data.alignment.words import split_words, word_type

Share = tuple[int, int]  # a part and its whole

# A rendering is a usual translation of a word, or a rarer form that mostly translates that word.
_USUAL, _OWN_FORM = 0.05, 0.3
_LEAST_LINKS = 2


def repeated_words(translations: Sequence[str], references: Sequence[str]) -> Share:
    """Of the translations' words, those that come again, and more often than in the reference."""
    repeated = total = 0
    for translation, reference in zip(translations, references, strict=True):
        found, wanted = _words(translation), _words(reference)
        repeated += sum(max(count - max(wanted[word], 1), 0) for word, count in found.items())
        total += found.total()
    return repeated, total


def renderings_of(lexicon: Iterable[Entry]) -> dict[str, set[str]]:
    renderings = defaultdict(set)
    for entry in lexicon:
        is_likely = entry.target_given_source >= _USUAL or entry.source_given_target >= _OWN_FORM
        if is_likely and entry.links >= _LEAST_LINKS:
            renderings[entry.source].add(entry.target)
    return dict(renderings)


def dropped_words(
    sources: Sequence[str],
    translations: Sequence[str],
    references: Sequence[str],
    renderings: dict[str, set[str]],
) -> Share:
    """Of the source words with a rendering in the reference, those with none in the translation."""
    dropped = total = 0
    for texts in zip(sources, translations, references, strict=True):
        source, found, wanted = map(_words, texts)
        for word in source.keys() & renderings.keys():
            if not renderings[word].isdisjoint(wanted):
                dropped += renderings[word].isdisjoint(found)
                total += 1
    return dropped, total


def _words(text: str) -> Counter[str]:
    """As the aligner spells them."""
    words = map(word_type, split_words(text, unsegmented=True))
    return Counter(word for word in words if any(map(str.isalnum, word)))
