"""Where a command's lines go."""

import contextlib
import gzip
import io
import os
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from tfnmt.atomic import writing_file
from tfnmt.errors import UserError
from tfnmt.files.documents.formats import HEAD_BYTES, format_of
from tfnmt.workflows.overwriting import holds_anything

_STANDARD_OUTPUT = ("-", "/dev/stdout")


@contextlib.contextmanager
def opened_output(name: str, inputs: dict[str, Iterable]) -> Iterator[io.BufferedIOBase]:
    """A file appears only when it is complete. A pipe or a device gets each line at once.

    `inputs` are the paths and descriptors that must not be replaced, by what to call them.
    """
    path = Path(name)
    if name in _STANDARD_OUTPUT:
        yield sys.stdout.buffer  # type: ignore[misc]
    elif not is_file_name(name):
        with open(path, "wb") as device:
            yield device
    else:
        check_not_among(path, inputs)
        with writing_file(path) as temporary, open(temporary, "wb") as file:
            if path.suffix == ".gz":
                with gzip.GzipFile(path.name, "wb", fileobj=file) as compressed:
                    yield compressed
            else:
                yield file


def is_file_name(name: str) -> bool:
    """False for standard output, a pipe or a device."""
    return name not in _STANDARD_OUTPUT and (Path(name).is_file() or not Path(name).exists())


def check_plain_text(name: str, also: str | None) -> None:
    """Refuses a file that exists, unless it is empty, plain text or of the format `also`."""
    if holds_anything(name):
        with open(name, "rb") as file:
            head = file.read(HEAD_BYTES)
        if (kind := format_of(name, head)) not in (None, also):
            raise UserError(f"the output {name} is {kind}; choose another name, or remove it first")


def check_not_among(path: Path, inputs: dict[str, Iterable]) -> None:
    for role, sources in inputs.items():
        for source in sources:
            with contextlib.suppress(OSError):  # One of them does not exist.
                if source is not None and os.path.samestat(path.stat(), os.stat(source)):  # noqa: PTH116
                    raise UserError(f"the output {path} is the {role}; choose another name")
