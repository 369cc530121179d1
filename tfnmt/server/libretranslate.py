"""LibreTranslate's API, with the checks' flags added to its answers."""

import itertools
import re
from collections.abc import Iterable
from typing import Any

from aiohttp import web

from tfnmt.errors import UserError
from tfnmt.server import documents, limits
from tfnmt.server.batching import Result, Settings
from tfnmt.server.downloads import Downloads
from tfnmt.server.pairs import AUTO, LanguagePair, find_pair
from tfnmt.server.service import Service, answer
from tfnmt.text.rules.checks import FLAGS

# A line without the white space around it.
_LINE = re.compile(r"(\S(?:[^\r\n]*\S)?)")
_WHOLE = re.compile(r"(\S(?:.*\S)?)", re.DOTALL)


class LibreTranslate:
    def __init__(self, service: Service) -> None:
        self._service, self._pairs = service, service.pairs
        self._downloads = Downloads()
        self._languages = _languages(self._pairs)

    def routes(self) -> list[web.RouteDef]:
        return [
            web.post("/translate", self.translate),
            web.post("/translate_file", self.translate_file),
            web.get("/download_file/{token}/{name:.*}", self.download_file),
            web.post("/detect", self.detect),
            web.get("/languages", self.languages),
            web.get("/frontend/settings", self.settings),
        ]

    async def translate(self, request: web.Request) -> web.Response:
        fields = await self._service.fields(request)
        q = _required(fields, "q")
        texts = q if isinstance(q, list) else [q]
        limits.check_size(len(texts), limits.MAX_REQUEST_LINES, "texts")
        if not all(isinstance(text, str) for text in texts):
            raise UserError("q must be a text or a list of texts")
        limits.check_size(sum(map(len, texts)), limits.MAX_REQUEST_CHARACTERS, "characters")
        pair, count = self._pair(fields), _alternatives(fields.get("alternatives"))
        if fields.get("format") == "html":
            versions, flags = await documents.run(
                self._service, request, pair, lambda queue: documents.html(texts, queue)
            )
        elif fields.get("format") in ("text", "", None):
            versions, flags = await self._plain(texts, Settings.usual(pair, count + 1))
        else:
            raise UserError("format must be text or html")
        columns: dict[str, list] = {"translatedText": [own[0] for own in versions]}
        if count:
            columns["alternatives"] = [own[1:] for own in versions]
        if fields["source"] == AUTO:
            columns["detectedLanguage"] = [_undetected(pair.source)] * len(texts)
        columns["flags"] = [[flag for flag in FLAGS if flag in own] for own in flags]
        return answer(columns if texts is q else {name: own[0] for name, own in columns.items()})

    async def translate_file(self, request: web.Request) -> web.Response:
        fields = await self._service.fields(request)
        if not isinstance(file := _required(fields, "file"), tuple):
            raise UserError("file must be an uploaded file, in a multipart form")
        pair = self._pair(fields)
        to = pair.target if fields["target"] == AUTO else fields["target"]
        name, content, report = await documents.run(
            self._service, request, pair, lambda queue: documents.file(file[0], file[1], queue, to)
        )
        is_secure = request.headers.get("X-Forwarded-Proto") == "https"
        site = f"http{'s' * is_secure}://{request.host}"
        url = f"{site}/download_file/{self._downloads.add(name, content)}"
        return answer({"translatedFileUrl": url, **report})

    async def download_file(self, request: web.Request) -> web.Response:
        return self._downloads.response(request.match_info["token"])

    async def detect(self, request: web.Request) -> web.Response:
        _required(await self._service.fields(request), "q")
        sources = {pair.source for pair in self._pairs}
        if len(sources) > 1 or None in sources:
            raise UserError("this server detects no language")
        return answer([_undetected(*sources)])

    async def languages(self, request: web.Request) -> web.Response:
        return answer(self._languages)

    async def settings(self, request: web.Request) -> web.Response:
        has_key = bool(self._service.access.key)
        pairs = [{"source": _named(p.source), "target": _named(p.target)} for p in self._pairs]
        return answer(
            {
                "charLimit": limits.MAX_REQUEST_CHARACTERS,
                "frontendTimeout": 250,
                "apiKeys": has_key,
                "keyRequired": has_key,
                "suggestions": False,
                "filesTranslation": True,
                "supportedFilesFormat": documents.FILE_ENDINGS.split(),
                "language": pairs[0],
                "pairs": pairs,
                "flags": FLAGS,
            }
        )

    def _pair(self, fields: dict[str, Any]) -> LanguagePair:
        source, target = (str(_required(fields, side)) for side in ("source", "target"))
        return find_pair(self._pairs, source, target)

    async def _plain(self, texts: list[str], settings: Settings) -> documents.Translated:
        """Each line is translated alone, and the white space around it stays."""
        layouts, room = [], limits.MAX_REQUEST_LINES
        memory = settings.pair.memory
        for text in texts:
            is_remembered = memory and "\n" in text and memory.exact(text)
            # Lines have the odd indices.
            layouts.append((_WHOLE if is_remembered else _LINE).split(text, room + 1))
            room -= len(layouts[-1]) // 2
            limits.check_size(limits.MAX_REQUEST_LINES - room, limits.MAX_REQUEST_LINES, "lines")
        lines = [(settings, line) for layout in layouts for line in layout[1::2]]
        results = iter(await self._service.translate(lines))
        by_text = [list(itertools.islice(results, len(layout) // 2)) for layout in layouts]
        return (
            list(map(_versions, layouts, by_text)),
            [{flag for result in own for flag in result.review.flags} for own in by_text],
        )


def _versions(layout: list[str], results: list[Result]) -> list[str]:
    """Best first. A line's best translation stands in for any that it lacks."""
    versions = []
    for rank in range(max((len(result.translations) for result in results), default=1)):
        layout[1::2] = [own[rank if rank < len(own) else 0].text for own, _ in results]
        versions.append("".join(layout))
    return versions


def _required(fields: dict[str, Any], name: str) -> Any:
    if fields.get(name) is None:
        raise UserError(f"the request lacks {name}")
    return fields[name]


def _alternatives(value: Any) -> int:
    text, most = str(value or 0), limits.MAX_ALTERNATIVES
    if not re.fullmatch(r"\d{1,2}", text) or int(text) > most:
        raise UserError(f"alternatives must be a whole number from 0 to {most}")
    return int(text)


def _undetected(source: str | None) -> dict[str, Any]:
    """As LibreTranslate answers when it falls back on a default."""
    return {"language": source or "und", "confidence": 0.0}


def _named(code: str | None) -> dict[str, str]:
    import langcodes

    try:
        name = langcodes.Language.get(code).display_name() if code else "Unnamed"
    except ValueError:  # such as sr@latin
        name = str(code)
    return {"code": code or AUTO, "name": name}


def _languages(pairs: Iterable[LanguagePair]) -> list[dict[str, Any]]:
    """Targets are listed too, since Weblate looks for both codes in the list itself."""
    targets: dict[str, list[str]] = {}
    for pair in pairs:
        for code in filter(None, (pair.source, pair.target)):
            targets.setdefault(code, [])
        if pair.source and pair.target:
            targets[pair.source].append(pair.target)
    return [_named(code) | {"targets": own} for code, own in targets.items()]
