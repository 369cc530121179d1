"""The fields of gettext's format strings. A translation must have its source's, and no others."""

import functools
import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple


class Syntax(NamedTuple):
    field: str
    escapes: Mapping[str, str]  # how to write each sign that would open a field
    ordered: str = "(?!)"  # matches the fields that take their arguments by turns


_WIDTH = r"(?:\d+|\*(?:\d+\$)?)?"
_CONVERSION = (
    rf"(?:\([^()]*\)|\d+[$:]|\[\d+\])?[-+ #0',I]*+{_WIDTH}(?:\.{_WIDTH})?[hlLqjzZtTw+#]{{0,3}}"
    r"(?:<\w+>|[A-Za-z@])"
)
_PERCENT = {"%": "%%"}
_UNNUMBERED = r"%(?!\(|\d+[$%]|\{)"
_PRINTF = Syntax(rf"%(?:{_CONVERSION}|[^%\s]|)", _PERCENT, _UNNUMBERED)
_NESTED_BRACES = r"\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*+\})*+\})*+\}"
_BRACES = Syntax(_NESTED_BRACES, {"{": "{{", "}": "}}"}, r"\{[:!}]")
_TILDE = Syntax(r"~(?:[-+\dvV#,]|'.)*+[:@]*+(?:/[^/\s]+/|[\s\S])", {"~": "~~"}, "~")
_QT = Syntax(r"%L?(?:\d\d?|n)", {})
_DIGIT = Syntax(r"%\d", _PERCENT)
_SYNTAXES = {
    **dict.fromkeys(["python-brace", "csharp", "c++", "rust"], _BRACES),
    **dict.fromkeys(["lisp", "scheme"], _TILDE),
    **dict.fromkeys(["qt", "qt-plural", "kde", "kde-kuit"], _QT),
    **dict.fromkeys(["smalltalk", "ycp"], _DIGIT),
    "boost": _PRINTF._replace(field=rf"%\d+%|%\|[^|]*\||{_PRINTF.field}"),
    "ruby": _PRINTF._replace(field=rf"%\{{\w+\}}|%<\w+>{_CONVERSION}|{_PRINTF.field}"),
    "java": Syntax(rf"{_NESTED_BRACES}|'[^']+'?", {"'": "''", "{": "'{'", "}": "'}'"}),
    "perl-brace": Syntax(r"\{\w+\}", {}),
    "sh": Syntax(r"\$(?:[A-Za-z_]\w*|\{\w+\})", {"$": ""}),  # It cannot spell a dollar sign.
}


class FormatString:
    """Its `text` has a field that every translator knows, such as {f0}, for each of its own."""

    def __init__(self, source: str, flags: Iterable[str] = ()) -> None:
        self._syntax, self._tokens = _combined(tuple(flags))
        self._name = "f"
        while "{" + self._name in source:
            self._name += "f"
        self.fields: list[str] = []
        self._unescaped = {escape: sign for sign, escape in self._syntax.escapes.items()}
        self.text = self._tokens.sub(self._stand_in, source)

    @property
    def ordered_fields(self) -> list[str]:
        return [field for field in self.fields if re.match(self._syntax.ordered, field)]

    def restored(self, translation: str) -> str | None:
        """A translation of `text` as a format string. None if it cannot be a valid one."""
        runs = re.split(rf"\{{{self._name}(\d+)\}}", translation)
        indices = [int(index) for index in runs[1::2]]
        if sorted(indices) != list(range(len(self.fields))):
            return None
        ordered = iter(self.ordered_fields)
        runs[1::2] = (
            next(ordered) if re.match(self._syntax.ordered, field) else field
            for field in map(self.fields.__getitem__, indices)
        )
        escapes = str.maketrans(dict(self._syntax.escapes))
        runs[::2] = (text.translate(escapes) for text in runs[::2])
        for index in range(1, len(runs), 2):
            # The text after $name or %1 must not become a part of it.
            joined = self._tokens.match(runs[index] + runs[index + 1][:1])
            runs[index] += " " * bool(joined and joined[0] != runs[index])
        result = "".join(runs)
        found = (token[0] for token in self._tokens.finditer(result) if token["field"])
        return result if sorted(found) == sorted(self.fields) else None

    def _stand_in(self, token: re.Match[str]) -> str:
        if not token["field"]:
            return self._unescaped[token[0]]
        self.fields.append(token[0])
        return f"{{{self._name}{len(self.fields) - 1}}}"


@functools.lru_cache(256)
def _combined(flags: tuple[str, ...]) -> tuple[Syntax, re.Pattern[str]]:
    """The syntax of an entry with these flags, and the pattern of its escapes and fields."""
    names = (re.fullmatch("(?!no-|impossible-)(?:possible-)?(.+)-format", flag) for flag in flags)
    syntaxes = [_SYNTAXES.get(name[1], _PRINTF) for name in names if name] or [Syntax("(?!)", {})]
    syntax = Syntax(
        "|".join(each.field for each in syntaxes),
        {sign: escape for each in syntaxes for sign, escape in each.escapes.items()},
        "|".join(each.ordered for each in syntaxes),
    )
    escapes = [re.escape(escape) for escape in syntax.escapes.values() if escape]
    return syntax, re.compile("|".join([*escapes, f"(?P<field>{syntax.field})"]), re.ASCII)
