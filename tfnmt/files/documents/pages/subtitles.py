"""SRT and WebVTT. A sentence is translated whole, and shared out among its lines and cues."""

import functools
import html
import itertools
import re
from typing import NamedTuple, Self

from tfnmt.errors import UserError
from tfnmt.files.documents.document import Translate
from tfnmt.files.documents.messages import translate_messages
from tfnmt.files.documents.pages.html_page import text_runs
from tfnmt.files.documents.pages.page import Page
from tfnmt.files.documents.passage import Held, Kind, Passage, Run, joined
from tfnmt.files.documents.wrapping import Paragraph, shared_out
from tfnmt.text.patterns import compiled

_MAX_CUES_IN_SENTENCE = 4
_MAX_PAUSE_SECONDS = 2
_TIME = r"(?:\d{1,9}:)?\d{1,2}:\d{1,2}(?:[,.:]\d{1,9})?"
_TIMING = rf"[ \t]*({_TIME})[ \t]*-->[ \t]*({_TIME}).*"
_NEXT_CUE = rf"(?:[ \t]*\d+[ \t]*\n)?[ \t]*{_TIME}[ \t]*-->"
_TAG = r"<[/\w][^<>\n]*>|\{\\[^{}\n]*\}"
# A dash, a speaker's name, a sound or a song starts a line of its own.
_OWN_LINE = compiled(r"(?:<[^<>]*>)*(?:[-–—♪♫\[(]|>>|\p{Lu}[\p{Lu} .]+:)")
_EDGE_TAGS = compiled(r"(?s)((?:<[^<>]*>)*+)([^<>\n]*+)((?:<[^<>]*>)*+)")


class _Cue(NamedTuple):
    timing: str
    begins: float
    ends: float
    lines: list[str]


class Srt(Page):
    # A blank line inside a cue's text is a slip that players forgive.
    _CUE = re.compile(rf"(?m)^{_TIMING}((?:\n(?:[ \t]*\n)*+(?!{_NEXT_CUE}|\d+\s*\Z).+)*+)")

    def parse(self, text: str) -> list[Passage]:
        self._cues: dict[Passage, _Cue] = {}
        for found in self._CUE.finditer(text):
            raw = found[3].rstrip()
            lines = [line.strip() for line in raw.split("\n") if line.strip()]
            spoken = "".join(
                "\n" * bool(before) + line if not before or _breaks(before, line) else f" {line}"
                for before, line in itertools.pairwise(["", *lines])
            )
            start = found.start(3)
            passage = Passage(start, start + len(raw), self._runs(spoken), self._written)
            timing = f"{_seconds(found[1])} {_seconds(found[2])}"
            self._cues[passage] = _Cue(timing, _seconds(found[1]), _seconds(found[2]), lines)
        if text.strip() and not self._cues and not text.startswith("WEBVTT"):
            raise UserError(f"{self.name} has no timing such as 00:00:01,000 --> 00:00:02,000")
        return list(self._cues)

    def sources_of(self, earlier: Self) -> list[str] | None:
        """A translation that lacks some cues is matched by their timings."""
        if (sources := super().sources_of(earlier)) is not None:
            return sources
        own = {cue.timing: self.raw(passage) for passage, cue in self._cues.items()}
        if len(own) < len(self._cues) or not earlier._other_lines() <= self._other_lines():
            return None
        return [own[cue.timing] for cue in earlier._cues.values()]

    def translated(self, passages: list[Passage], translate: Translate) -> list[str | None]:
        sentences = self._sentences([passage for passage in passages if passage.has_words])
        texts = self._shared_out(sentences, translate)
        # A translation may have fewer words than its source has cues.
        texts |= self._shared_out([[p] for s in sentences for p in s if p not in texts], translate)
        return [
            p.written(self._wrapped(p, texts.get(p, p.text)), self.raw(p), {}) for p in passages
        ]

    def escaped(self, text: str) -> str:
        """SRT has no escapes, so what would be read as syntax gets a look-alike."""
        return text.replace("-->", "→")

    def text_runs(self, raw: str) -> list[Run]:
        return [raw]

    def _runs(self, spoken: str) -> list[Run]:
        runs: list[Run] = []
        for index, run in enumerate(re.split(f"({_TAG})", spoken)):
            if index % 2 == 0:
                for number, line in enumerate(run.split("\n")):
                    runs += ["\n" * bool(number), *self.text_runs(line)]
            elif name := re.match(r"<(/?)([A-Za-z]+)", run):
                runs.append(Held(run, Kind.CLOSING if name[1] else Kind.OPENING, name[2].lower()))
            else:
                runs.append(Held(run, Kind.MARKUP))
        return runs

    def _written(self, runs: list[Run]) -> str:
        lines = joined(runs, self.escaped).split("\n")
        return "".join(f"\n{line.strip()}" for line in lines if line.strip())

    def _other_lines(self) -> set[str]:
        """All but the cues' texts and numbers."""
        rest = self._CUE.sub(lambda found: found[0].partition("\n")[0], self.file.text)
        return {line.strip() for line in rest.split("\n") if not line.strip().isdigit()} - {""}

    def _sentences(self, passages: list[Passage]) -> list[list[Passage]]:
        following = dict(itertools.pairwise(self.passages))
        sentences: list[list[Passage]] = []
        for passage in passages:
            last = sentences[-1] if sentences else []
            has_room = 0 < len(last) < _MAX_CUES_IN_SENTENCE and following[last[-1]] is passage
            if has_room and self._continues(last[-1], passage):
                last.append(passage)
            else:
                sentences.append([passage])
        return sentences

    def _continues(self, before: Passage, passage: Passage) -> bool:
        above, below = (_EDGE_TAGS.fullmatch(each.text) for each in (before, passage))
        pause = self._cues[passage].begins - self._cues[before].ends
        if not (above and below) or pause > _MAX_PAUSE_SECONDS or "{" in above[2] + below[2]:
            return False
        is_open = compiled(r"[\p{L}\p{N},，、]").fullmatch(above[2][-1:])
        goes_on = compiled(r"[\p{Ll}\p{N}]|I\b").match(below[2]) or above[2][-1:] in ",，、"
        has_voice = "<v" in passage.plain
        return bool(is_open and goes_on) and not (has_voice or _OWN_LINE.match(below[2]))

    def _shared_out(
        self, sentences: list[list[Passage]], translate: Translate
    ) -> dict[Passage, str]:
        # The tags around a cue stay with it, and only the words are joined.
        split = [
            [_EDGE_TAGS.fullmatch(p.text).groups() if cues[1:] else ("", p.text, "") for p in cues]
            for cues in sentences
        ]
        sources = [[words for _, words, _ in cues] for cues in split]
        translations = (
            translate_messages(list(map(" ".join, sources)), translate, "") if split else []
        )
        texts = {}
        for passages, cues, own, text in zip(sentences, split, sources, translations, strict=True):
            shares = own if text == " ".join(own) else shared_out(text, list(map(len, own)))
            for passage, (opening, _, closing), share in zip(passages, cues, shares, strict=False):
                texts[passage] = opening + share + closing
        return texts

    def _wrapped(self, passage: Passage, translation: str) -> str:
        lines = self._cues[passage].lines
        if translation == passage.text or "\n" in passage.text or not translation.strip():
            return translation
        return Paragraph(lines).laid_out(translation)


class WebVtt(Srt):
    _CUE = re.compile(rf"(?m)^{_TIMING}((?:\n(?!.*-->).+)*+)")

    def escaped(self, text: str) -> str:
        return html.escape(text, quote=False)

    def text_runs(self, raw: str) -> list[Run]:
        return text_runs(raw, {})


def _breaks(above: str, below: str) -> bool:
    """Whether the break between two lines means something."""
    is_finished = compiled(r"(?r)[.!?…。！？♪\])](?:<[^<>]*>)*$").search(above)
    return bool(is_finished or _OWN_LINE.match(below) or below.startswith("<v"))


def _seconds(time: str) -> float:
    clock, fraction = re.fullmatch(r"(.*?)(?:[,.](\d+))?", time).groups("0")  # type: ignore[union-attr]
    whole = functools.reduce(lambda total, unit: total * 60 + int(unit), clock.split(":")[:3], 0)
    return whole + float(f"0.{fraction}")
