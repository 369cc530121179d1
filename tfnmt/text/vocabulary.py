"""The tokenizers of both sides, with a domain's terms and the languages to translate into."""

import functools
import hashlib
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from tfnmt.errors import UserError
from tfnmt.text.languages import choose_language
from tfnmt.text.markers import language_marker
from tfnmt.text.rules.term_matcher import TermMatcher
from tfnmt.text.term_flags import FIRST_ENTRY
from tfnmt.text.tokenizers.tokenizer import Tokenizer
from tfnmt.text.tokenizers.wordpieces import Wordpieces
from tfnmt.text.tokenizers.words import Words

SOURCE_FILE, TARGET_FILE = "source.model", "target.model"
_LISTS = "terms.txt", "languages.txt", "prefixes.txt", "translations.txt"  # in the fields' order


@dataclass(frozen=True)
class Vocabulary:
    source: Tokenizer
    target: Tokenizer
    terms: tuple[str, ...] = ()  # the dictionary, as keys
    languages: tuple[str, ...] = ()  # those of the targets, if the corpora named them
    # What a pretrained model reads in place of the first languages' markers: pieces, with spaces
    # between them, such as "▁translate ▁English ▁to ▁German :".
    prefixes: tuple[str, ...] = ()
    translations: tuple[str, ...] = ()  # none, or one for each of `terms`, which may be empty

    @property
    def shared(self) -> bool:
        """Whether an id means the same piece on both sides."""
        return self.source == self.target

    @property
    def is_multilingual(self) -> bool:
        """Whether a source opens with the marker of the language to translate it into."""
        return len(self.languages) > 1

    @property
    def fingerprint(self) -> str:
        """Differs between vocabularies with other pieces, also when their sizes agree."""
        digests = [hashlib.sha256(content).digest() for content in self.files().values()]
        return hashlib.sha256(b"".join(digests)).hexdigest()

    def language_ids(self, to: str | None) -> list[int]:
        """What opens a source that is to be translated into the language `to`."""
        language = choose_language(to, self.languages)
        number = self.languages.index(language) if language else 0
        if number < len(self.prefixes):
            return [self.source.ids[piece] for piece in self.prefixes[number].split(" ")]
        return [self.source.ids[language_marker(number)]] if self.is_multilingual else []

    @functools.cached_property
    def marks(self) -> dict[str, int]:
        """Each term's, as `term_flags` has them."""
        numbered = enumerate(self.terms, FIRST_ENTRY)
        return {term: mark if self.translations else 1 for mark, term in numbered}

    def term_marks(self, text: str, ids: list[int]) -> dict[int, int]:
        """By position, for those of a normalised source's `ids` that hold some of a term.

        A piece that holds some of two terms belongs to the second.
        """
        if not self.terms:
            return {}
        ends = self.source.piece_ends(text, ids)
        found = self._matcher.find(text)
        return {position: self.marks[term.key] for term in found for position in term.pieces(ends)}

    def files(self) -> dict[str, bytes]:
        """The content of each file, by its name."""
        fields = self.terms, self.languages, self.prefixes, self.translations
        lists = dict(zip(_LISTS, fields, strict=True))
        return {
            SOURCE_FILE: self.source.model,
            TARGET_FILE: self.target.model,
            **{name: "\n".join(lines).encode() for name, lines in lists.items() if lines},
        }

    @classmethod
    def of_files(cls, files: Mapping[str, bytes]) -> "Vocabulary":
        """Without a file of its own, the target shares the source's."""
        source = open_tokenizer(files[SOURCE_FILE])
        target = files.get(TARGET_FILE, source.model)
        lists = (
            tuple(files[name].decode().split("\n")) if name in files else () for name in _LISTS
        )
        shared = target == source.model
        return cls(source, source if shared else open_tokenizer(target), *lists)

    def save(self, folder: str | os.PathLike[str]) -> None:
        Path(folder).mkdir(parents=True, exist_ok=True)
        for name, content in self.files().items():
            Path(folder, name).write_bytes(content)

    @classmethod
    def load(cls, folder: str | os.PathLike[str]) -> "Vocabulary":
        lists = [name for name in _LISTS if Path(folder, name).exists()]
        try:
            names = [SOURCE_FILE, TARGET_FILE, *lists]
            return cls.of_files({name: Path(folder, name).read_bytes() for name in names})
        except OSError as error:
            message = f"cannot read the vocabulary {error.filename}: {error.strerror}"
            raise UserError(message) from None
        except (UserError, UnicodeDecodeError) as error:
            raise UserError(f"{folder}: {error}") from None

    @functools.cached_property
    def _matcher(self) -> TermMatcher:
        return TermMatcher(self.terms)


def open_tokenizer(model: bytes) -> Tokenizer:
    """A list of words is JSON; anything else is SentencePiece's."""
    return Words(model) if model.startswith(b"{") else Wordpieces(model)
