"""What each kind of bucket must offer."""

from typing import BinaryIO, Protocol

from tfnmt.errors import UserError


class StorageError(UserError):
    """A bucket refused a request, or did not answer. The message never holds a key."""


class Store(Protocol):
    def open(self, url: str) -> BinaryIO:
        """Seekable."""

    def upload(self, file: BinaryIO, url: str) -> None: ...

    def exists(self, url: str) -> bool: ...

    def sizes(self, prefix: str) -> dict[str, int]:
        """Of every file whose URL starts with `prefix`, which ends with a slash."""

    def delete(self, urls: list[str]) -> None:
        """A file that is already gone is no error."""

    def delete_folder(self, prefix: str) -> None: ...
