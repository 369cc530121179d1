"""The marker before a label's keyboard shortcut, as in `_Open` and `E&xit`."""

from collections.abc import Collection
from typing import NamedTuple

from tfnmt.text.parallel import Pair
from tfnmt.text.patterns import UNSPACED, compiled

_MAX_LABEL_CHARACTERS = 120
# Tags, fields, entities, addresses and code, where a marker neither stands nor may be put.
_NOT_WORDS = (
    r"<[^<>]*>|\{[^{}]*\}|&#?\w+;|`[^`]*`|[%$]\(?[\w$.]+\)?\w?|(?<![^\s\"'(])--?\w[\w-]*"
    r"|[^\s<>{}]*(?:\w\.\w|://|[=@\\]|\w\(\))[^\s<>{}]*|(?<!\S)~?/\S+"
)
_TYPED_AS_WORDS = rf"[{UNSPACED}\p{{Hangul}}]"


class Accelerator(NamedTuple):
    marker: str
    key: str
    label: str  # without the marker

    def put_into(self, translation: str) -> str:
        """At the same key if the translation has it, by choice at a word's start."""
        marker = self.marker
        if marker not in self.label:  # A model that learnt from catalogues writes its own.
            translation = _unmarked(translation, marker)
        if marker == "&":
            translation = compiled(r"&(?!#?\w+;)&?").sub("&&", translation)
        words = _words_only(translation)
        letters = [rf"(?i)\b{self.key}", f"(?i){self.key}", "[A-Za-z]", r"\p{L}"]
        if not compiled(_TYPED_AS_WORDS).search(words):
            for letter in letters:
                if found := compiled(rf"(?<!{marker})(?:{letter})").search(words):
                    return translation[: found.start()] + marker + translation[found.start() :]
        end = len(translation.rstrip(".…:：。?？!！ \n"))
        return f"{translation[:end]}({marker}{self.key.upper()}){translation[end:]}"


def find_accelerator(text: str, markers: str, vocabulary: Collection[str]) -> Accelerator | None:
    """`vocabulary` has the catalogue's words in lower case, to tell `la_yer` from `file_name`."""
    if len(text) > _MAX_LABEL_CHARACTERS or not any(marker in text for marker in markers):
        return None
    if "  " in text.strip():  # a row of a command's help
        return None
    vocabulary = vocabulary if text[0].isupper() else ()
    words = _words_only(text).replace("&&", "  ")
    for marker in markers:
        found = compiled(rf"([\p{{L}}\d]*){marker}([\p{{L}}\d]+)").search(words)
        if found and words.count(marker) == 1 and _is_label(found[1], marker, found[2], vocabulary):
            position = found.end(1)
            label = (text[:position] + text[position + 1 :]).replace(
                "&&", "&" if marker == "&" else "&&"
            )
            return Accelerator(marker, found[2][0], label)
    return None


def without_accelerators(pair: Pair) -> Pair | None:
    """None unless the source is a label, and neither side has its marker for anything else."""
    source, target = pair
    found = find_accelerator(source, "&_", ())
    if not found or found.label[0].islower():  # such as the name _exit
        return None
    if any(
        text.count(found.marker) > min(_words_only(text).count(found.marker), 1) for text in pair
    ):
        return None
    return _unmarked(source, found.marker), _unmarked(target, found.marker)


def _unmarked(text: str, marker: str) -> str:
    return compiled(rf" ?\({marker}\w\)|{marker}(?=\w)").sub("", text)


def _is_label(before: str, marker: str, after: str, vocabulary: Collection[str]) -> bool:
    word = before + after
    if marker != "_":
        return not (before and word.isupper()) or word == "OK"  # AT&T, R&D
    if word.isupper():
        return word == "OK" or (not before and len(word) <= 4)  # _URL, but not _DYNAMIC or LC_ALL
    is_cut_word = word in vocabulary and min(len(before), len(after)) < 3  # not user_name
    return not before or word.istitle() or is_cut_word


def _words_only(text: str) -> str:
    return compiled(_NOT_WORDS).sub(lambda found: " " * len(found[0]), text)
