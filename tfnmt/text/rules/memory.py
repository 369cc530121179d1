"""A translation memory: the user's own translations, given out in place of a model's."""

from collections import Counter
from collections.abc import Iterable

from tfnmt.text.markers import HELD_END, VALUE
from tfnmt.text.normalize import normalize
from tfnmt.text.parallel import Pair
from tfnmt.text.patterns import holds, rewritten, split_around
from tfnmt.text.rules import numbers
from tfnmt.text.rules.placeholder_syntax import WRAPPED
from tfnmt.text.rules.placeholders import unwrapped, wrapped_corpus_text

_MOST_CANDIDATES = 8  # of one template's pairs are tried


class TranslationMemory:
    """Of several translations of a source the most frequent counts, and of those the first."""

    def __init__(self, pairs: Iterable[Pair]) -> None:
        self._exact: dict[str, str] = {}
        self._by_template: dict[str, list[Pair]] = {}
        counts = Counter((normalize(source), target) for source, target in pairs)
        for (source, target), _ in counts.most_common():
            if source and target.strip() and source not in self._exact:
                self._exact[source] = target
                if len(fields := _fields(source)) > 1:
                    self._by_template.setdefault(_template(fields), []).append((source, target))

    def __len__(self) -> int:
        return len(self._exact)

    def exact(self, text: str) -> str | None:
        """The translation as it stands, on one line unless `text` has several."""
        found = self._exact.get(normalize(text))
        return normalize(found) if found and "\n" in found and "\n" not in text else found

    def match(self, text: str) -> str | None:
        """Failing `exact`, one that differs in numbers or placeholders, with those of `text`."""
        if found := self.exact(text):
            return found
        fields = _fields(normalize(text))
        for source, target in self._by_template.get(_template(fields), [])[:_MOST_CANDIDATES]:
            if found := _adapted(_fields(source)[1::2], fields[1::2], _fields(normalize(target))):
                return found
        return None


def _fields(text: str) -> list[str]:
    """Text, value, text, ..., text. The values are its numbers and placeholders."""
    wrapped = wrapped_corpus_text(text)
    if holds(wrapped, numbers.DIGIT):
        wrapped = rewritten(wrapped, numbers.HOLDING)
    return list(map(unwrapped, split_around(wrapped, WRAPPED))) if HELD_END in wrapped else [text]


def _template(fields: list[str]) -> str:
    return VALUE.join(fields[::2])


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
