"""Gives a plural the forms that the Unicode CLDR lists for a language."""

import functools
import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from babel import Locale, UnknownLocaleError

from tfnmt.files.documents.text_file import Edit, edited
from tfnmt.text.languages import base_language
from tfnmt.text.patterns import compiled
from tfnmt.text.rules.placeholder_syntax import FIELD

CATEGORIES = ("zero", "one", "two", "few", "many", "other")
_MAX_NESTED_PLURALS = 3  # Each level multiplies the text by the number of forms.
CHOICE = r"\{\s*[\w.]+\s*,\s*(plural|selectordinal|select)\s*,(?:\s*offset:\s*\d+)?"
_BRANCH = re.compile(r"(\s*)(=?[\w-]+)\s*\{")


class _Branch(NamedTuple):
    start: int
    gap: str
    selector: str
    body: int
    end: int  # of the body


def plural_sources(
    forms: Mapping[str, str], language: str | None, is_ordinal: bool = False
) -> dict[str, str]:
    """For each form that `language` needs, which of the source's `forms` to translate."""
    numbers = _numbers(language, is_ordinal) if language else None
    if not numbers or "other" not in forms:
        return {category: category for category in forms}
    sources = {}
    for category in CATEGORIES:
        served = numbers.get(category)
        if served is None:
            # Rails, i18next and Apple use `zero` for 0 in any language.
            if category == "zero" and category in forms:
                sources[category] = category
            continue
        # "One file" cannot serve 21 as well, and "%d file" can.
        fits = category in forms and (
            served in ({0}, {1}, {2})
            or (category == "one" and _fields(forms["one"]) == _fields(forms["other"]))
        )
        sources[category] = category if fits else "other"
    return sources


def with_plural_forms(message: str, language: str | None, depth: int = 0) -> str:
    """An ICU message whose plurals have a branch for each of the language's forms."""
    if not language or depth == _MAX_NESTED_PLURALS:
        return message
    edits = []
    for kind, branches in _choices(message):
        bodies = {
            b.selector: with_plural_forms(message[b.body : b.end], language, depth + 1)
            for b in branches
        }
        sources = {selector: selector for selector in bodies}
        if kind != "select" and "other" in bodies:
            is_ordinal = kind == "selectordinal"
            named = {key: body for key, body in bodies.items() if key in CATEGORIES}
            numbers = _numbers(language, is_ordinal) or {}
            sources = {key: key for key in bodies if key not in named} | {
                category: source
                for category, source in plural_sources(named, language, is_ordinal).items()
                if category in named or not _is_spelt_out(numbers[category], bodies)
            }
        if sources == {selector: selector for selector in bodies}:
            edits += [Edit(b.body, b.end, bodies[b.selector]) for b in branches]
            continue
        last = branches[-1]
        brace = message[last.start + len(last.gap + last.selector) : last.body]
        text = "".join(f"{last.gap}{key}{brace}{bodies[own]}}}" for key, own in sources.items())
        edits.append(Edit(branches[0].start, last.end + 1, branches[0].gap + text.lstrip()))
    return edited(message, edits)


def _is_spelt_out(numbers: set[int], selectors: Mapping[str, str]) -> bool:
    """Whether branches such as `=1` take all of a form's numbers."""
    return bool(numbers) and all(f"={number}" in selectors for number in numbers)


def _choices(message: str) -> Iterator[tuple[str, list[_Branch]]]:
    """The outermost ones."""
    closing, opened = {}, []
    for brace in re.finditer("[{}]", message):
        if brace[0] == "{":
            opened.append(brace.end())
        elif opened:
            closing[opened.pop()] = brace.start()
    position = 0
    while choice := compiled(CHOICE).search(message, position):
        branches, position = [], choice.end()
        while (found := _BRANCH.match(message, position)) and found.end() in closing:
            branches.append(
                _Branch(position, found[1], found[2], found.end(), closing[found.end()])
            )
            position = branches[-1].end + 1
        yield choice[1], branches


def _fields(text: str) -> list[str]:
    return sorted(compiled(rf"{FIELD}|#").findall(text))


@functools.lru_cache(256)
def _numbers(language: str, is_ordinal: bool) -> dict[str, set[int]] | None:
    """The numbers up to 200 that each of its forms serves. None for an unknown language."""
    for code in (language, base_language(language)):
        try:
            locale = Locale.parse(code, sep="-")
        except (ValueError, UnknownLocaleError):
            continue
        rule = locale.ordinal_form if is_ordinal else locale.plural_form
        return {tag: {n for n in range(201) if rule(n) == tag} for tag in {*rule.tags, "other"}}
    return None
