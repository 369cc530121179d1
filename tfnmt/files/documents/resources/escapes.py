"""Backslash escapes, which the resource formats spell much alike."""

import re

_LETTERS = {"n": "\n", "t": "\t", "r": "\r"}
_ESCAPES = {sign: f"\\{letter}" for letter, sign in _LETTERS.items()}
ESCAPE = r"\\(?:[uU][0-9A-Fa-f]{4}|[\s\S])"
CONTROLS = r"\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufeff\ufffe\uffff"


def unescaped(text: str) -> str:
    def character(escape: re.Match[str]) -> str:
        code = escape[0][1:]
        return chr(int(code[1:], 16)) if code[1:] else _LETTERS.get(code, code)

    return whole_characters(re.sub(ESCAPE, character, text))


def whole_characters(text: str) -> str:
    """Joins surrogate pairs, and replaces a lone half."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def escaped(text: str, signs: str = "", numbered: str = "", letter: str = "u") -> str:
    """`signs` get a backslash. Controls, and the character class `numbered`, get their numbers."""

    def escape(found: re.Match[str]) -> str:
        if found[0] in f"\\{signs}":
            return f"\\{found[0]}"
        units = re.findall("....", found[0].encode("utf-16be", "surrogatepass").hex().upper())
        return _ESCAPES.get(found[0]) or "".join(f"\\{letter}{unit}" for unit in units)

    return re.sub(rf"[\\{signs}{CONTROLS}{numbered}]", escape, text)
