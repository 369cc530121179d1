"""Translates the values of resource files, and lets none through whose fields are broken."""

import re
from collections.abc import Sequence

from tfnmt.files.documents.document import Translate
from tfnmt.files.documents.format_fields import FormatString
from tfnmt.files.documents.messages import translate_messages
from tfnmt.files.documents.passage import Run, holding
from tfnmt.files.documents.resources.plurals import CHOICE, with_plural_forms
from tfnmt.text.patterns import compiled
from tfnmt.text.rules.placeholder_syntax import FIELD, UNNUMBERED_FIELD

# The fields that a translator does not know: i18next's, Vue's, Chrome's, Laravel's and Apple's.
_OTHER_FIELDS = (
    r"\$t\([^()]*\)|@(?:\.\w+)?:(?:\([^()]*\)|\w+(?:\.\w+)*)|\$\w+\$|(?<![^\s(\"']):[a-z_]+\b"
    r"|%arg\b|%\d+\$#@\w+@|%(?:\d+\$)?,\d*(?:\.\d+)?[df]|\]\(inflect: true\)|\^\["
)
_BRANCH = r"\s*=?[\w-]+\s*\{"
_SYNTAX = rf"{CHOICE}{_BRANCH}|\}}{_BRANCH}|{FIELD}|[{{}}]"


def value_runs(text: str) -> list[Run]:
    return holding(text, _OTHER_FIELDS, is_text=True)


def translated_values(
    texts: Sequence[str], language: str | None, translate: Translate, is_java: bool = False
) -> list[str | None]:
    """None for one that would break the app."""
    sources = [with_plural_forms(text, language) for text in texts]
    strings = [FormatString(s, ["java-format"] * (is_java and _is_pattern(s))) for s in sources]
    translations = translate_messages([s.text for s in strings], translate, "&" * is_java)
    return [
        _checked(source, string.restored(translation))
        for source, string, translation in zip(sources, strings, translations, strict=True)
    ]


def _is_pattern(text: str) -> bool:
    """Whether it is for Java's MessageFormat, where an apostrophe is written twice."""
    is_plain = re.search(r"\w'\w", text) or compiled(CHOICE).search(text)
    return bool(re.search(r"\{\d", text)) and not is_plain


def _checked(source: str, translation: str | None) -> str | None:
    if not translation or not translation.strip():
        return None
    wanted, found = (
        [token[0] for token in compiled(_SYNTAX).finditer(text)] for text in (source, translation)
    )
    if not any(token.startswith("%") for token in wanted):  # 50%ige is then a word.
        found = [token for token in found if not token.startswith("%")]
    elif "%" not in compiled(FIELD).sub("", source) and "%{" not in source:
        translation = compiled(rf"(?:{FIELD})(*SKIP)(*FAIL)|%").sub("%%", translation)
    if sorted(wanted) != sorted(found) or _unnumbered(wanted) != _unnumbered(found):
        return None
    if "{" in source and not re.search("'[{}#]", source):
        # To ICU, the apostrophe of l'{name} would quote the field.
        translation = re.sub("(?<!')'(?=[{}#])", "’", translation)
    return translation


def _unnumbered(fields: list[str]) -> list[str]:
    return [field for field in fields if compiled(UNNUMBERED_FIELD).fullmatch(field)]
