"""JSON Lines: each line is a pair in a list, or an object whose keys name languages or sides."""

import functools
import json
from collections.abc import Iterator

from tfnmt.errors import UserError
from tfnmt.files.entries import SOURCE, TARGET, Columns, Entry, Languages, Opened
from tfnmt.files.tables.column_names import columns_of, sides_among
from tfnmt.text.lines import stream_lines


def read_json_lines(file: Opened) -> Iterator[Entry]:
    lines = stream_lines(file.stream, file.name, file.encoding, any_line_end=True)
    has_pairs, refusal = False, None
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            value = json.loads(line)
        except (ValueError, RecursionError) as error:
            reason = getattr(error, "msg", "it is nested too deeply")
            raise UserError(f"{file.name}, line {number}: not a line of JSON ({reason})") from None
        if isinstance(value, list) and len(value) == 2:
            value = dict(zip((SOURCE, TARGET), value, strict=True))
        if isinstance(value, dict):  # Hugging Face's data sets nest the pair under "translation".
            inner = {key.lower(): item for key, item in value.items()}.get("translation")
            value = inner if isinstance(inner, dict) else value
        keys = {}
        if isinstance(value, dict):
            # A key that holds a number or a list is no side, whatever its name.
            names = tuple(key for key, item in value.items() if isinstance(item, str | None))
            keys = _keys(names, file.languages, file.columns)
        if len(keys) >= 2:
            has_pairs = True
        elif not has_pairs:
            refusal = refusal or _refusal(file.name, number, value)
        if not isinstance(value, dict | list):
            raise _refusal(file.name, number, value)
        if not keys or isinstance(value, list):
            yield Entry({}, f"line {number}", left_out="short_row")
            continue
        # A lone surrogate is valid JSON, and has no UTF-8.
        texts = {
            name: value[key].encode(errors="replace").decode()
            for name, key in keys.items()
            if value[key] is not None
        }
        yield Entry(texts, f"line {number}")
    if refusal and not has_pairs:
        raise refusal


def _refusal(name: str, number: int, value: object) -> UserError:
    message = (
        f"{name}, line {number}: expected two languages or sides, as in "
        '{"en": "dog", "de": "Hund"} or {"source": "dog", "target": "Hund"}'
    )
    if isinstance(value, dict) and len(value) > 1:
        message += f". Its keys are {', '.join(list(value)[:30])}; choose two with --columns"
    return UserError(message)


@functools.lru_cache
def _keys(
    keys: tuple[str, ...], languages: Languages | None, chosen: Columns | None
) -> dict[str, str]:
    """Empty if the keys leave the sides in doubt."""
    if chosen:
        return {
            side: key for side, key in zip((SOURCE, TARGET), chosen, strict=True) if key in keys
        }
    columns = columns_of(list(keys), languages)
    sides = {name: columns[name] for name in sides_among(columns)}
    if len(sides.keys() - {SOURCE, TARGET}) >= 2:  # "source" then says where the text is from
        sides = {name: sides[name] for name in sides if name not in (SOURCE, TARGET)}
    is_clear = all(len(indices) == 1 for indices in sides.values())
    return {name: keys[indices[0]] for name, indices in sides.items() if is_clear}
