"""Translates through the text graph, live or saved."""

import itertools
import threading
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from tfnmt.errors import UserError
from tfnmt.quiet import native_messages_hidden
from tfnmt.runtime.translation import LOWEST_SCORE, ParallelMap, Request, Translation
from tfnmt.text.parallel import Pair
from tfnmt.text.rules.checks import Thresholds
from tfnmt.text.rules.match_texts import trimmed

BEST_SIGNATURE = "serving_default"
N_BEST_SIGNATURE = "n_best"
GLOSSARY_SIGNATURE = "glossary"
MEMORY_SIGNATURE, GLOSSARY_MEMORY_SIGNATURE = "memory", "glossary_memory"

# Named arrays in, named arrays or tensors out.
Signature = Callable[..., Mapping]

# Standard error belongs to the whole process, so only one thread at a time may hide it.
_STARTING = threading.Lock()


class GraphEngine:
    """Feeds lines of like length together to the graph's signatures."""

    default_batch_size = 64

    def __init__(
        self,
        signature: Callable[[str], Signature],
        default_beam: int,
        languages: tuple[str, ...],
        takes_glossary: bool,
        thresholds: Thresholds,
        takes_matches: bool = False,
    ) -> None:
        """`signature` looks one up by name; what it returns may be called from any thread."""
        self.default_beam = default_beam
        self.languages = languages
        self.takes_glossary = takes_glossary
        self.takes_matches = takes_matches
        self.thresholds = thresholds
        self._look_up = signature
        self._started: dict[str, Signature] = {}

    def translate(
        self, lines: list[str], request: Request, parallel_map: ParallelMap
    ) -> list[list[Translation]]:
        """See `Engine`."""
        entries = [request.glossary.rows_for(line) if request.glossary else "" for line in lines]
        matches = [_rows(request.matches_of(number)) for number in range(len(lines))]

        def translate_batch(numbers: list[int]) -> list[list[Translation]]:
            name, inputs = BEST_SIGNATURE, {"text": _texts([lines[number] for number in numbers])}
            if len(self.languages) > 1:
                inputs["to"] = _texts([request.to or ""] * len(numbers))
            has_terms, has_matches = entries[numbers[0]], matches[numbers[0]]
            if has_terms or has_matches or (request.beam, request.n_best) != (self.default_beam, 1):
                name = N_BEST_SIGNATURE
                inputs["beam"] = np.full(len(numbers), request.beam, np.int32)
                inputs["n_best"] = np.full(len(numbers), request.n_best, np.int32)
            if has_terms:
                name, inputs["glossary"] = GLOSSARY_SIGNATURE, _texts([entries[n] for n in numbers])
            if has_matches:
                name = GLOSSARY_MEMORY_SIGNATURE if has_terms else MEMORY_SIGNATURE
                inputs["matches"] = _texts([matches[number] for number in numbers])
            outputs = self._start(name, inputs)(**inputs)
            # The first release's exports have no such output.
            if error := next(filter(None, np.asarray(outputs.get("error", []))), None):
                raise UserError(error.decode())
            texts, scores = (
                np.asarray(outputs[name]).reshape(len(numbers), -1).tolist()
                for name in ("translation", "score")
            )
            return [_translations(*row) for row in zip(texts, scores, strict=True)]

        order = sorted(range(len(lines)), key=lambda number: -len(lines[number]))
        groups = [
            [n for n in order if (bool(entries[n]), bool(matches[n])) == kind]
            for kind in itertools.product((True, False), repeat=2)
        ]
        size = request.batch_size
        batches = [group[at : at + size] for group in groups for at in range(0, len(group), size)]
        results = (row for batch in parallel_map(translate_batch, batches) for row in batch)
        by_number = dict(zip(itertools.chain(*groups), results, strict=True))
        return [by_number[number] for number in range(len(lines))]

    def _start(self, name: str, inputs: dict[str, np.ndarray]) -> Signature:
        with _STARTING:
            if name not in self._started:
                signature = self._look_up(name)
                # The first call loads SentencePiece, which logs whatever the log level.
                with native_messages_hidden():
                    signature(**{key: values[:0] for key, values in inputs.items()})
                self._started[name] = signature
        return self._started[name]


def _rows(matches: Sequence[Pair]) -> str:
    return "\n".join("\t".join(map(trimmed, match)) for match in matches)


def _texts(texts: list[str]) -> np.ndarray:
    return np.array([text.encode() for text in texts], dtype=object)


def _translations(texts: list[bytes], scores: list[float]) -> list[Translation]:
    slots = zip(texts, scores, strict=True)
    return [Translation(text.decode(), score) for text, score in slots if score >= LOWEST_SCORE]
