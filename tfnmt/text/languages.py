"""Language codes as files and people write them."""

import functools
import re
from collections.abc import Collection

from tfnmt.errors import UserError

_CODE = re.compile(r"[a-z]{2,3}(-[a-z0-9]{2,8}){0,3}(@[a-z]+)?")


def plain_code(code: str) -> str:
    """`de_DE` and `DE-de` are `de-de`."""
    return code.strip().lower().replace("_", "-")


def is_code(text: str) -> bool:
    return _CODE.fullmatch(plain_code(text)) is not None


@functools.lru_cache(maxsize=1024)
def standard_code(code: str) -> str:
    """`plain_code`, in two letters where the language has such a code: `deu` and `ger` are `de`."""
    code = plain_code(code)
    if not re.match(r"[a-z]{3}\b", code):
        return code
    import langcodes

    short = langcodes.Language.get(code[:3]).language or ""
    return short + code[3:] if len(short) == 2 else code


def base_language(code: str) -> str:
    """Without region or script."""
    return re.split("[-@,]", standard_code(code))[0]


def covers(wanted: str, code: str) -> bool:
    """Whether asking for `wanted` takes in `code`: `de` covers `de-DE`, but `de-AT` does not."""
    return f"{standard_code(code)}-".startswith(f"{standard_code(wanted)}-")


def matching(wanted: str, codes: Collection[str]) -> list[str]:
    """The code itself; else those that it covers; else those that cover it."""
    return (
        [code for code in codes if standard_code(code) == standard_code(wanted)]
        or [code for code in codes if covers(wanted, code)]
        or [code for code in codes if covers(code, wanted)]
    )


def choose_language(to: str | None, known: Collection[str]) -> str | None:
    """Which of a model's `known` languages the user means, if it has any."""
    if to is None and len(known) <= 1:
        return next(iter(known), None)
    if not known:
        raise UserError("this model was trained without language codes, so leave --to out")
    if to is None:
        raise UserError(f"choose a language with --to; this model knows {', '.join(known)}")
    if len(found := matching(to, known)) != 1:
        problem = "an ambiguous" if found else "an unknown"
        raise UserError(f"{to!r} is {problem} language; this model knows {', '.join(known)}")
    return found[0]
