"""A translation memory: the user's own translations, given out or shown to a model."""

from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from tfnmt.text.markers import HELD_END, VALUE
from tfnmt.text.normalize import normalize
from tfnmt.text.parallel import Pair
from tfnmt.text.patterns import holds, rewritten, split_around
from tfnmt.text.rules import numbers
from tfnmt.text.rules.accelerators import without_accelerators
from tfnmt.text.rules.memory_index import Match, MemoryIndex
from tfnmt.text.rules.placeholder_syntax import WRAPPED
from tfnmt.text.rules.placeholders import unwrapped, wrapped_corpus_text

_MOST_CANDIDATES = 8  # of one template's pairs are tried
# What opens each kind of key. The first is a key by itself, of the entries that the user gave.
_GIVEN, _SOURCE, _TEMPLATE = "given", "source ", "template "


class TranslationMemory:
    """Of several translations of a source the most frequent counts, and of those the first."""

    def __init__(self, pairs: Iterable[Pair] | MemoryIndex, folder: Path | None = None) -> None:
        """With a `folder`, the index of `pairs` is written there."""
        self._index = (
            pairs if isinstance(pairs, MemoryIndex) else MemoryIndex.build(_entries(pairs), folder)
        )

    def __len__(self) -> int:
        return self._index.count(_GIVEN)

    def exact(self, text: str) -> str | None:
        """The translation as it stands, on one line unless `text` has several."""
        found = next((m.target for m in self._index.with_key(_SOURCE + _key(text))), None)
        return normalize(found) if found and "\n" in found and "\n" not in text else found

    def match(self, text: str) -> str | None:
        """Failing `exact`, one that differs in numbers or placeholders, with those of `text`."""
        if found := self.exact(text):
            return found
        fields = _fields(_key(text))
        for _, source, target, _ in self._index.with_key(_template(fields)):
            if found := _adapted(_fields(source)[1::2], fields[1::2], _fields(normalize(target))):
                return found
        return None

    def nearest(self, text: str) -> list[Match]:
        """Its fuzzy matches, the most similar first."""
        return self._index.nearest(_key(text))


def _entries(pairs: Iterable[Pair]) -> Iterator[tuple[Pair, list[str]]]:
    """A label with an accelerator also gives an entry without, unless that has its own."""
    counts = Counter((_key(source), _encodable(target)) for source, target in pairs)
    given = [pair for pair, _ in counts.most_common() if pair[0] and pair[1].strip()]
    del counts
    sources, templates = set[str](), Counter[str]()
    for keys, group in ([_GIVEN], given), ([], filter(None, map(without_accelerators, given))):
        for source, target in group:
            if source in sources:
                continue
            sources.add(source)
            own = [*keys, _SOURCE + source]
            if len(fields := _fields(source)) > 1:
                templates[template := _template(fields)] += 1
                own += [template] * (templates[template] <= _MOST_CANDIDATES)
            yield (source, target), own


def _key(text: str) -> str:
    return normalize(_encodable(text))


def _encodable(text: str) -> str:
    """A str can hold lone surrogates."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _fields(text: str) -> list[str]:
    """Text, value, text, ..., text. The values are its numbers and placeholders."""
    wrapped = wrapped_corpus_text(text)
    if holds(wrapped, numbers.DIGIT):
        wrapped = rewritten(wrapped, numbers.HOLDING)
    return list(map(unwrapped, split_around(wrapped, WRAPPED))) if HELD_END in wrapped else [text]


def _template(fields: list[str]) -> str:
    return _TEMPLATE + VALUE.join(fields[::2])


def _adapted(old: list[str], new: list[str], target: list[str]) -> str | None:
    """None unless each value that changes has one replacement, and stands in `target` as often."""
    replacements = dict(zip(old, new, strict=True))
    if [replacements[value] for value in old] != new:
        return None
    in_source, in_target = Counter(old), Counter(target[1::2])
    if any(in_source[a] != in_target[a] for a, b in replacements.items() if a != b):
        return None
    target[1::2] = [replacements.get(value, value) for value in target[1::2]]
    return "".join(target)
