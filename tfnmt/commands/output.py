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


@contextlib.contextmanager
def opened_output(name: str, inputs: dict[str, Iterable]) -> Iterator[io.BufferedIOBase]:
    """A file appears only when it is complete. A pipe or a device gets each line at once.

    `inputs` are the paths and descriptors that must not be replaced, by what to call them.
    """
    path = Path(name)
    if name in ("-", "/dev/stdout"):
        yield sys.stdout.buffer  # type: ignore[misc]
    elif path.exists() and not path.is_file():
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


def check_not_among(path: Path, inputs: dict[str, Iterable]) -> None:
    for role, places in inputs.items():
        for place in places:
            with contextlib.suppress(OSError):  # One of them does not exist.
                if place is not None and os.path.samestat(path.stat(), os.stat(place)):  # noqa: PTH116
                    raise UserError(f"the output {path} is the {role}; choose another name")
