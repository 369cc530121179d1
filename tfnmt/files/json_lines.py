"""JSON Lines: each line is a pair in a list, or an object whose keys name languages or sides."""

import functools
import json
from collections.abc import Iterator

from tfnmt.errors import UserError
from tfnmt.files.column_names import columns_of
from tfnmt.files.entries import SOURCE, TARGET, Entry, Languages, Opened
from tfnmt.text.languages import is_code
from tfnmt.text.lines import stream_lines


def read_json_lines(file: Opened) -> Iterator[Entry]:
    lines = stream_lines(file.stream, file.name, file.encoding, any_line_end=True)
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
        keys = _keys(tuple(value), file.languages) if isinstance(value, dict) else {}
        if not keys:
            raise UserError(
                f"{file.name}, line {number}: expected two languages or sides, as in "
                '{"en": "dog", "de": "Hund"} or {"source": "dog", "target": "Hund"}'
            )
        texts = {name: value[key] for name, key in keys.items() if isinstance(value[key], str)}
        # A lone surrogate is valid JSON, and has no UTF-8.
        texts = {name: text.encode(errors="replace").decode() for name, text in texts.items()}
        yield Entry(texts, f"line {number}")


@functools.lru_cache
def _keys(keys: tuple[str, ...], languages: Languages | None) -> dict[str, str]:
    columns = columns_of(list(keys), languages)
    names = [name for name in (SOURCE, TARGET) if name in columns]
    if len(names) < 2:
        names = list(filter(is_code, columns)) or names
    return {name: keys[columns[name][0]] for name in names}
