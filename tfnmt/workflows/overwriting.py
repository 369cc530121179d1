"""Keeps a command from replacing a file that it did not make."""

import itertools
import re
from pathlib import Path

from tfnmt.errors import UserError
from tfnmt.text.lines import read_lines

_SCORE_ROW = r"(?:-?(?:\d+\.\d{4}|inf|nan)(?:\t|$)){2}"
_REPORT_HEAD = r"<!doctype html>\n.*default-src 'none'.*<title>Translations of "


def holds_anything(name: str) -> bool:
    """Whether writing to `name` would replace something. A pipe or a device loses nothing."""
    path = Path(name)
    return name not in ("-", "/dev/stdout") and path.is_file() and path.stat().st_size > 0


def refusal(name: str, command: str) -> UserError:
    return UserError(
        f"will not replace {name}: it is not what an earlier `tfnmt {command}` like this one "
        "wrote; delete it, or choose another name"
    )


def check_lines_match(name: str, pattern: str, command: str) -> None:
    """Refuses a file with a line that does not open with `pattern`."""
    try:
        if not holds_anything(name) or all(map(re.compile(pattern).match, read_lines(name))):
            return
    except UserError:  # not text
        pass
    raise refusal(name, command)


def check_scores_replaceable(name: str) -> None:
    check_lines_match(name, _SCORE_ROW, "score")


def check_report_replaceable(name: str | None) -> None:
    if not name or not holds_anything(name):
        return
    try:
        head = "\n".join(itertools.islice(read_lines(name), 2))
    except UserError:  # not text
        head = ""
    if not re.match(_REPORT_HEAD, head):
        raise refusal(name, "evaluate --report")
