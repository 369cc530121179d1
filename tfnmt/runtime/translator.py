"""One translator over a run, a SavedModel or a .tflite file."""

import functools
import os
import queue
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from tfnmt.errors import UserError
from tfnmt.runtime.forks import claim_tensorflow
from tfnmt.runtime.graph.engine import GraphEngine
from tfnmt.runtime.loading import open_engine
from tfnmt.runtime.remembering import translate_with_memory
from tfnmt.runtime.translation import Engine, Request, Translation
from tfnmt.runtime.windows import arrived_windows, full_windows
from tfnmt.search.options import MAX_BEAM, Sampling
from tfnmt.text.languages import choose_language
from tfnmt.text.lines import MAX_LINE_CHARACTERS
from tfnmt.text.parallel import Pair
from tfnmt.text.rules.checks import Review, reviewed
from tfnmt.text.rules.glossary import Glossary
from tfnmt.text.rules.memory import TranslationMemory

if TYPE_CHECKING:
    from tfnmt.files.glossary_file import GlossaryFile
    from tfnmt.files.memory_files import MemoryFiles

PathLike = str | os.PathLike[str]
# A file of terms, or each term's translation or list of them.
GlossarySource: TypeAlias = (
    "PathLike | Mapping[str, str | Iterable[str]] | Glossary | GlossaryFile | None"
)
# One or several files of translations, or the pairs themselves.
MemorySource: TypeAlias = (
    "PathLike | Sequence[PathLike] | Mapping[str, str] | Iterable[Pair] | MemoryFiles "
    "| TranslationMemory | None"
)

MAX_THREADS = 1024


class Translator:
    """Gives one line out for each line in. Several threads may share one.

    Each method takes `to` and `glossary` too, in place of those that the translator was made with.
    """

    def __init__(
        self,
        path: PathLike | Sequence[PathLike] | Engine,
        beam: int | None = None,
        *,
        to: str | None = None,
        glossary: GlossarySource = None,
        memory: MemorySource = None,
        sampling: Sampling | None = None,
        threads: int | None = None,
        batch_size: int | None = None,
    ) -> None:
        """Opens a run folder, a list of them as an ensemble, a SavedModel or a .tflite file.

        By default the beam is the model's own, every core translates a batch, and the batch size
        is the one that suits the model's form.
        """
        _check_range("the beam", beam, MAX_BEAM)
        _check_range("the number of threads", threads, MAX_THREADS)
        _check_range("the batch size", batch_size, None)
        if sampling and (beam or glossary):
            raise UserError("sampling is no search, so it takes neither a beam nor a glossary")
        self._glossary, self._memory = _opened(glossary), _opened_memory(memory)
        paths = [path] if isinstance(path, str | os.PathLike) else path
        if isinstance(paths, Sequence) and not paths:
            raise UserError("an ensemble needs at least one run")
        self._needs_tensorflow = (
            any(map(os.path.isdir, paths))
            if isinstance(paths, Sequence)
            else isinstance(paths, GraphEngine)
        )
        if self._needs_tensorflow:
            claim_tensorflow()
        self._engine = (
            open_engine([*map(Path, paths)], sampling) if isinstance(paths, Sequence) else paths
        )
        self.languages = self._engine.languages
        self._to = to and choose_language(to, self.languages)
        self._beam = beam
        self._batch_size = batch_size or self._engine.default_batch_size
        self._threads = threads or usable_cores()
        self._pools: dict[int, ThreadPoolExecutor] = {}  # by process: a fork copies no threads
        if to or len(self.languages) <= 1:
            self.glossary_for(to)  # so that a faulty file is refused now
            self.memory_for(to)

    def glossary_for(self, to: str | None = None) -> Glossary | None:
        """The translator's own glossary, as it is read for that language."""
        return _terms(self._glossary, choose_language(to or self._to, self.languages))

    def memory_for(self, to: str | None = None) -> TranslationMemory | None:
        """The translator's memory, as it is read for that language."""
        if self._memory is None or isinstance(self._memory, TranslationMemory):
            return self._memory
        return self._memory.into(choose_language(to or self._to, self.languages))

    def translate(
        self, lines: Iterable[str], *, to: str | None = None, glossary: GlossarySource = None
    ) -> list[str]:
        """The best translation of each line. A blank line stays blank."""
        return list(self.stream(lines, live=False, to=to, glossary=glossary))

    def n_best(
        self,
        lines: Iterable[str],
        count: int,
        *,
        to: str | None = None,
        glossary: GlossarySource = None,
    ) -> list[list[Translation]]:
        """For each line, from 1 to `count` scored translations, best first."""
        return list(self.stream_n_best(lines, count, live=False, to=to, glossary=glossary))

    def review(
        self, lines: Iterable[str], *, to: str | None = None, glossary: GlossarySource = None
    ) -> list[Review]:
        """The best translation of each line, with its score and any reasons to distrust it."""
        return list(self.stream_reviews(lines, live=False, to=to, glossary=glossary))

    def stream_reviews(
        self,
        lines: Iterable[str],
        *,
        live: bool = True,
        to: str | None = None,
        glossary: GlossarySource = None,
    ) -> Iterator[Review]:
        """Like `review`, read as `stream` reads."""
        opened = self._glossary if glossary is None else _opened(glossary)
        terms = _terms(opened, choose_language(to or self._to, self.languages))
        waiting = queue.SimpleQueue[str]()  # A live stream is read on another thread.

        def noted(line: str) -> str:
            waiting.put(line)
            return line

        lists = self.stream_n_best(
            map(noted, _not_one_string(lines)), 1, live=live, to=to, glossary=opened
        )

        def review(source: str, best: Translation) -> Review:
            misses_term = terms is not None and not all(terms.terms_used(source, best.text))
            return reviewed(source, *best, self._engine.thresholds, misses_term)

        return (review(waiting.get(), best) for (best,) in lists)

    def stream(
        self,
        lines: Iterable[str],
        *,
        live: bool = True,
        to: str | None = None,
        glossary: GlossarySource = None,
    ) -> Iterator[str]:
        """Like `translate`, in bounded memory however many lines come.

        When `live`, another thread reads `lines`, and none of them waits for later ones.
        Otherwise they are read here, up to a few thousand ahead.
        """
        lists = self.stream_n_best(lines, 1, live=live, to=to, glossary=glossary)
        return (best.text for (best,) in lists)

    def stream_n_best(
        self,
        lines: Iterable[str],
        count: int,
        *,
        live: bool = True,
        to: str | None = None,
        glossary: GlossarySource = None,
    ) -> Iterator[list[Translation]]:
        """Like `n_best`, read as `stream` reads."""
        lines = _not_one_string(lines)
        _check_range("the n-best count", count, MAX_BEAM)
        if self._beam is not None and count > self._beam:
            raise UserError(f"a beam of {self._beam} cannot give the {count} best translations")
        if self._needs_tensorflow:
            claim_tensorflow()
        language = choose_language(to or self._to, self.languages)
        opened = self._glossary if glossary is None else _opened(glossary)
        terms = _terms(opened, language)
        if terms and not self._engine.takes_glossary:
            raise UserError(
                "this model takes no glossary: it is bidirectional, or its target vocabulary is of "
                "whole words and cannot spell a new one"
            )
        beam = self._beam or max(self._engine.default_beam, count)
        request = Request(beam, count, self._batch_size, language, terms)
        windows = (arrived_windows if live else full_windows)(_checked(lines))
        if opened is not None and not isinstance(opened, Glossary):
            windows = opened.watching_direction(windows, language)
        translate = functools.partial(
            self._engine.translate, request=request, parallel_map=self._parallel_map
        )
        if memory := self.memory_for(language):
            translate = functools.partial(
                translate_with_memory, memory, self._engine, request, self._parallel_map
            )
        return (translations for window in windows for translations in translate(window))

    def _parallel_map(self, function: Callable, batches: list) -> Iterable:
        if len(batches) == 1 or self._threads == 1:
            return map(function, batches)
        if (pool := self._pools.get(os.getpid())) is None:
            pool = ThreadPoolExecutor(self._threads, thread_name_prefix="tfnmt-translate")
            self._pools = {os.getpid(): pool}
        return pool.map(function, batches)


def _opened(glossary: GlossarySource) -> "Glossary | GlossaryFile | None":
    if isinstance(glossary, str | os.PathLike):
        from tfnmt.files.glossary_file import GlossaryFile

        return GlossaryFile(glossary)
    return Glossary(glossary) if isinstance(glossary, Mapping) else glossary


def _opened_memory(memory: MemorySource) -> "TranslationMemory | MemoryFiles | None":
    if not isinstance(memory, os.PathLike | Iterable):
        return memory
    if isinstance(memory, Mapping):
        return TranslationMemory(memory.items())
    items: list[Any] = [memory] if isinstance(memory, str | os.PathLike) else list(memory)
    if not any(isinstance(item, str | os.PathLike) for item in items):
        return TranslationMemory(items)
    from tfnmt.files.memory_files import MemoryFiles

    return MemoryFiles(items)


def _not_one_string(lines: Iterable[str]) -> Iterable[str]:
    if isinstance(lines, str | bytes):
        raise TypeError("expected a list of lines, not one string; pass [text]")
    return lines


def _terms(opened: "Glossary | GlossaryFile | None", language: str | None) -> Glossary | None:
    return opened if opened is None or isinstance(opened, Glossary) else opened.into(language)


def _checked(lines: Iterable[str]) -> Iterator[str]:
    for number, line in enumerate(lines, start=1):
        if not isinstance(line, str):
            raise TypeError(f"line {number} must be a str, not {type(line).__name__}")
        if len(line) > MAX_LINE_CHARACTERS:
            raise UserError(f"line {number} holds more than {MAX_LINE_CHARACTERS:,} characters")
        # A str can hold lone surrogates, which have no UTF-8 form for a tokenizer to read.
        yield line.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _check_range(what: str, value: int | None, most: int | None) -> None:
    if value is None or (isinstance(value, int) and 1 <= value <= (most or value)):
        return
    allowed = f"from 1 to {most}" if most else "a whole number from 1 up"
    raise UserError(f"{what} must be {allowed}, not {value!r}")


def usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
