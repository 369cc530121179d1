"""What a table's heading, or a JSON key, says of the text below it."""

import functools
import re
from typing import NamedTuple

from tfnmt.files.entries import SOURCE, TARGET, Languages
from tfnmt.text.languages import base_language, covers, is_code, plain_code, standard_code

SOURCE_LANGUAGE, TARGET_LANGUAGE, ALTERNATIVE = "source language", "target language", "alternative"
_TEXT = "text"  # a heading such as "Term", which is the source for want of a better one

_FILLER = "(string|text|term|sentence|segment|word|phrase)s?"
_ROLES = {
    SOURCE_LANGUAGE: "(source|src)(lang|language|locale)(code)?",
    TARGET_LANGUAGE: "(target|tgt|trg)(lang|language|locale)(code)?",
    SOURCE: f"(source|src|original|input)({_FILLER})?s?|msgid",
    TARGET: f"(target|tgt|trg|translation|translated|output)({_FILLER})?s?|msgstr",
    ALTERNATIVE: "(alternative|alternate|alt|variant|synonym|otherform)(form|translation)?s?[0-9]*",
    _TEXT: "(text|term|sentence|word|phrase)s?",
}
_FROM_AND_TO = {"from": SOURCE, "to": TARGET}  # headings only when both are there
_LONGEST_HEADING = 60
_ROW_LABELS = ("id", "no")  # far more often than Indonesian and Norwegian


class _Heading(NamedTuple):
    role: str | None = None
    language: str | None = None


def columns_of(headings: list[str], languages: Languages | None) -> dict[str, list[int]]:
    """The indices of the headings that name a language or a role, the source's first."""
    if sum(heading.strip().lower() in _FROM_AND_TO for heading in set(headings)) == 2:
        headings = [_FROM_AND_TO.get(heading.strip().lower(), heading) for heading in headings]
    wanted = tuple(",".join(languages).split(",")) if languages else ()
    meanings = {index: _meaning(heading.strip(), wanted) for index, heading in enumerate(headings)}

    def is_doubtful(index: int) -> bool:
        code = plain_code(headings[index])
        if not meanings[index].language or any(covers(own, code) for own in wanted):
            return meanings[index] == (_TEXT, None)
        return code in _ROW_LABELS or (len(code) == 3 and code.isascii())  # "cat" is a category

    sure = [m for i, m in meanings.items() if not is_doubtful(i) and m.language]
    columns: dict[str, list[int]] = {}
    order = {SOURCE: 0, TARGET: 2}
    for index in sorted(meanings, key=lambda index: order.get(meanings[index].role or "", 1)):
        role, language = meanings[index]
        is_label = language in _ROW_LABELS and not (
            len(headings) == 2 and all(map(is_code, headings))
        )
        if is_doubtful(index) and (len(sure) >= 2 or is_label):
            continue
        name = role if role == ALTERNATIVE else language or role
        if name:
            columns.setdefault(SOURCE if name == _TEXT else name, []).append(index)
    if not sides_among(columns):  # Then the texts themselves stand below "Source language".
        sides = {SOURCE_LANGUAGE: SOURCE, TARGET_LANGUAGE: TARGET}
        return {sides.get(name, name): indices for name, indices in columns.items()}
    return columns


def sides_among(columns: dict[str, list[int]]) -> list[str]:
    """The names of the columns that may be a side."""
    if SOURCE in columns and TARGET in columns:
        return [SOURCE, TARGET]
    return [name for name in columns if name in (SOURCE, TARGET) or is_code(name)]


@functools.lru_cache(maxsize=1024)
def is_known_code(text: str) -> bool:
    """Nearly any three letters are some language's code, so only those with a locale count."""
    if not is_code(text):
        return False
    import langcodes
    from babel import localedata

    language, *subtags = re.split("[-@]", standard_code(text))
    is_known = localedata.exists(language) or (
        len(language) == 2 and langcodes.tag_is_valid(language)
    )
    # As in pt-BR, zh-Hans and es-419; "de-luxe" and "en-suite" are words.
    return is_known and all(
        len(subtag) == 2 or "@" in text or langcodes.tag_is_valid(f"und-{subtag}")
        for subtag in subtags
    )


@functools.lru_cache(maxsize=1024)
def _meaning(heading: str, wanted: tuple[str, ...]) -> _Heading:
    if not 0 < len(heading) <= _LONGEST_HEADING:
        return _Heading()
    if role := _role(heading):
        return _Heading(role)
    if (
        is_code(heading)
        and any(covers(code, heading) for code in wanted)
        and not _has_filler(heading)
    ):
        return _Heading(None, standard_code(heading))
    # As in "Source (de)", "German text", "sentence_en" and "Portuguese (Brazil)".
    outside, _, inside = heading.replace("[", "(").partition("(")
    inside = inside.strip(")] ")
    words = _words(outside)
    role = next(filter(None, (_role(word) for word in words if not _has_filler(word))), None)
    rest = [word for word in words if not (_role(word) or _has_filler(word))]
    if not rest:
        return _Heading(role or _role(outside), _language(_words(inside), ""))
    language = _language(rest, inside)
    return _Heading(role, language) if language else _Heading()


def _words(text: str) -> list[str]:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[_:./-]", " ", text).lower().split()


def _has_filler(text: str) -> bool:
    return any(re.fullmatch(_FILLER, word) for word in _words(text))


def _role(text: str) -> str | None:
    letters = re.sub(r"[\s_:-]", "", text.lower())
    return next((role for role, pattern in _ROLES.items() if re.fullmatch(pattern, letters)), None)


def _language(words: list[str], remark: str) -> str | None:
    if is_known_code("-".join(words)):
        return standard_code("-".join(words))
    language = _named_language(" ".join(words))
    if not language or not remark:
        return language
    if is_code(remark) and base_language(remark) == language:
        return standard_code(remark)
    subtag = remark if len(remark) == 2 else _find("territory", remark) or _find("script", remark)
    return plain_code(f"{language}-{subtag}") if subtag else language


def _named_language(name: str) -> str | None:
    code = _find("language", name) if len(name.encode()) > 3 else None
    if not code or not is_known_code(code):
        return None
    # The search also takes a name with anything after it, as in "Germany" and "German notes".
    if _find("language", name[:-1]) == code:
        from babel import Locale, localedata

        locales = filter(localedata.exists, ("en", base_language(code)))
        if name not in (Locale(own).languages.get(code, "").lower() for own in locales):
            return None
    return plain_code(code)


def _find(kind: str, name: str) -> str | None:
    """The code of a language, territory or script, by its name in any language."""
    from language_data.names import name_to_code

    return name_to_code(kind, name, "en") or name_to_code(kind, name)
