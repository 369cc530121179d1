"""The language that a resource file's path gives it, by its platform's convention."""

import re
from pathlib import PurePath

from babel import localedata

from tfnmt.text.languages import is_code, plain_code

_CODE = r"([a-z]{2,3}(?:[-_][A-Z][a-z]{3})?(?:[-_](?:[A-Z]{2}|\d{3}))?)"
_TWO_LETTERS = _CODE.replace("{2,3}", "{2}")
_CONVENTIONS = [
    r"/values-(?:mcc\d+-|mnc\d+-)*([a-z]{2,3}(?:-r[A-Z]{2})?)(?:-[^/]*)?/[^/]*\.xml",
    r"/values-b\+([A-Za-z0-9+]+)[^/]*/[^/]*\.xml",
    rf"/{_CODE}\.lproj/[^/]*\.strings",
    rf"(?:/|/[^/]*?_){_TWO_LETTERS}\.(?:arb|properties)",
    rf"/(?:_?locales?|i18n|l10n|langs?|languages|translations|messages)/{_CODE}/[^/]*",
    rf"[/.]{_TWO_LETTERS}\.(?:json|ya?ml)",
]
# Android and Java still use these.
_OLD_CODES = {"iw": "he", "in": "id", "ji": "yi"}


def language_in_path(name: str) -> str:
    """Empty if it gives none."""
    path = "/" + "/".join(PurePath(name.removesuffix(".gz")).parts[-3:])
    for convention in _CONVENTIONS:
        if found := re.search(f"{convention}$", path):
            code = re.sub(r"-r(?=[A-Z])|\+", "-", found[1])
            if language := _known_language(code):
                return language
    return ""


def language_in_key(key: str, name: str) -> str:
    """For a file's only key. In sms.en.yml, `sms` is a topic and not Skolt Sami."""
    language = _known_language(key) if re.fullmatch(_CODE, key) else ""
    is_topic = not re.fullmatch(_TWO_LETTERS, key) and language_in_path(name) not in ("", language)
    return "" if is_topic else language


def _known_language(code: str) -> str:
    """Its plain code, or nothing if the Unicode CLDR has no such language."""
    language, dash, rest = plain_code(code).partition("-")
    language = _OLD_CODES.get(language, language)
    return language + dash + rest if is_code(code) and localedata.exists(language) else ""
