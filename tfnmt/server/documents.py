"""Runs the code for documents on a thread, with the server's queue as its translator."""

import io
from collections.abc import Callable, Collection
from concurrent.futures import CancelledError, Future
from pathlib import PurePosixPath
from typing import Any, TypeVar

from aiohttp import web

from tfnmt.errors import UserError
from tfnmt.files.documents import filling, formats
from tfnmt.files.documents.flagged import Flagged
from tfnmt.server import limits
from tfnmt.server.batching import Batcher, Settings
from tfnmt.server.pairs import LanguagePair
from tfnmt.server.service import Service
from tfnmt.text.lines import GZIP_MAGIC, stream_lines
from tfnmt.text.rules.checks import Review

T = TypeVar("T")
# For each text, its translations with the best first; and for each text, its flags.
Translated = tuple[list[list[str]], list[set[str]]]
# For a client's file dialogue. The format is taken from the content too.
FILE_ENDINGS = (
    ".txt .po .pot .xlf .xliff .sdlxliff .mqxliff .xml .strings .xcstrings .arb .json .yaml .yml "
    ".properties .md .html .htm .srt .vtt"
)
_LISTED_FLAGGED = 200


class QueuedTranslator:
    """One request's. It translates each distinct line once."""

    languages: Collection[str] = ()  # The pair has settled the language.

    def __init__(self, batcher: Batcher, pair: LanguagePair) -> None:
        self._batcher, self._settings = batcher, Settings.usual(pair)
        self.memory = pair.memory
        self._future: Future = Future()
        self._is_cancelled = False
        self.reviews: dict[str, Review] = {}  # by source
        self.flags: set[str] = set()  # of the lines that it has been asked for

    def review(self, lines: list[str], *, to: str | None = None) -> list[Review]:
        new = [line for line in dict.fromkeys(lines) if line not in self.reviews]
        self._future = self._batcher.submit([(self._settings, line) for line in new])
        if self._is_cancelled:
            self._future.cancel()
        self.reviews.update(zip(new, (r.review for r in self._future.result()), strict=True))
        self.flags.update(flag for line in lines for flag in self.reviews[line].flags)
        return [self.reviews[line] for line in lines]

    def translate(self, lines: list[str], *, to: str | None = None) -> list[str]:
        return [Flagged(review.text, review.flags) for review in self.review(lines)]

    def cancel(self) -> None:
        self._is_cancelled = True
        self._future.cancel()


async def run(
    service: Service,
    request: web.Request,
    pair: LanguagePair,
    work: Callable[[QueuedTranslator], T],
) -> T:
    translator = QueuedTranslator(service.batcher, pair)

    def guarded() -> T:
        try:
            return work(translator)
        except (UserError, limits.Refusal, CancelledError):
            raise
        except Exception as error:  # The model's own faults come as refusals.
            limits.log_fault(error)
            raise UserError("the document could not be read") from None

    try:
        return await service.on_thread(request, guarded)
    finally:
        translator.cancel()  # if the client has left


def html(texts: list[str], translator: QueuedTranslator) -> Translated:
    translations = filling.translate_html(texts, translator)
    flags = [translator.flags] * len(texts)
    if translator.flags and len(texts) > 1:
        for index, text in enumerate(texts):  # Their lines are known by now.
            flags[index] = translator.flags = set()
            filling.translate_html([text], translator)
    return [[text] for text in translations], flags


def file(
    name: str, content: bytes, translator: QueuedTranslator, to: str | None
) -> tuple[str, bytes, dict[str, Any]]:
    """The translation's name and content, and what a reviewer should know of it."""
    path = PurePosixPath(name.replace("\\", "/"))
    name = path.name
    if content.startswith(GZIP_MAGIC):  # It could unpack to far more than a request may hold.
        raise UserError(f"{name} is compressed; unpack it first")
    if formats.format_of(name, content[: formats.HEAD_BYTES]):
        document = filling.read_document(io.BytesIO(content), name)
        result = filling.fill_document(document, translator, to, lambda _: translator.memory)
        content, filled, failed = result.content, result.filled, result.failed
    else:
        lines = []
        for line in stream_lines(io.BytesIO(content), name):
            lines.append(line)
            limits.check_size(len(lines), limits.MAX_REQUEST_LINES, "lines")
        content = "".join(f"{text}\n" for text in translator.translate(lines)).encode()
        filled, failed = sum(bool(line.strip()) for line in lines), 0
    flagged = [(source, own) for source, own in translator.reviews.items() if own.flags]
    flagged.sort(key=lambda item: -item[1].risk)
    listed = [{"source": s, "translatedText": r.text, "flags": r.flags} for s, r in flagged]
    report = {"filled": filled, "failed": failed, "flagged": len(listed)}
    ending = ".po" if path.suffix.lower() == ".pot" else path.suffix
    name = f"{path.stem}_{to or 'translated'}{ending}"
    return name, content, report | {"review": listed[:_LISTED_FLAGGED]}
