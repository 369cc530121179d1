"""Spells the patterns of `tfnmt.text.patterns` for JavaScript's RegExp with the flag u."""

import re

from tfnmt.text.patterns import Rewrite

_ESCAPE = r"\\(?:[pP]\{\w+\}|x[0-9a-fA-F]{2}|.)"
_TOKEN = re.compile(
    rf"{_ESCAPE}|\[\^?\]?(?:{_ESCAPE}|[^\]])*\]|\{{\d+,?\d*\}}|\(\?m:[$^]\)|\(\?[is]?:|.", re.DOTALL
)
_IN_CLASS = re.compile(rf"{_ESCAPE}|\w-\w|.", re.DOTALL)
_GENERAL_CATEGORY = re.compile("[CLMNPSZ][a-z]?")
# Only the newest browsers have flags for a group, and the flag u allows no bare bracket.
_SPELLINGS = {"(?m:^)": r"(?<![^\n])", "(?m:$)": r"(?![^\n])", "{": r"\{", "}": r"\}", "]": r"\]"}


def javascript_rewrite(rewrite: Rewrite) -> Rewrite:
    pattern, replacement = rewrite
    return javascript_pattern(pattern), re.sub(r"\\(\d)", r"$\1", replacement.replace("$", "$$"))


def javascript_pattern(pattern: str) -> str:
    spelt, flags = [], [""]  # The flags are those in force in each open group.
    for token in _TOKEN.findall(pattern):
        if token in _SPELLINGS:
            token = _SPELLINGS[token]
        elif token.startswith("("):
            flags.append(flags[-1] + token[2:-1])
            token = token if token == "(" else "(?:"
        elif token == ")":
            flags.pop()
        elif token == ".":
            token = "[^]" if "s" in flags[-1] else r"[^\n]"
        elif token.startswith("\\"):
            token = _escape(token)
        elif token.startswith("["):
            token = _character_class(token, "i" in flags[-1])
        elif "i" in flags[-1] and token.swapcase() != token:
            token = _character_class(f"[{token}]", True)
        spelt.append(token)
    return "".join(spelt)


def _character_class(token: str, ignore_case: bool) -> str:
    opening = "[^" if token.startswith("[^") else "["
    members = _IN_CLASS.findall(token[len(opening) : -1])
    if ignore_case:
        # They go first, since a hyphen at the end must stay there.
        members[:0] = [m.swapcase() for m in members if m[0].isalpha() and m != "ß"]
    inside = "".join(_escape(m) if m.startswith("\\") else m.replace("]", r"\]") for m in members)
    return f"{opening}{inside}]"


def _escape(token: str) -> str:
    if token[1] in "pP" and not _GENERAL_CATEGORY.fullmatch(token[3:-1]):
        return f"{token[:3]}Script={token[3:]}"
    # The flag u refuses an escape that is not needed.
    return token if token[1].isalnum() else rf"\u{{{ord(token[1]):x}}}"
