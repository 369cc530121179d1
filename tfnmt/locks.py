"""Lock files that tell a running job's working files from those that a killed one left.

The system lets go of a lock however its process ends. Windows needs no call for it: there a file
cannot be deleted while it is open. The `filelock` package is not used, because the runtime for
.tflite files and a cluster's workers go without it.
"""

import contextlib
import secrets
from collections.abc import Iterator
from pathlib import Path

try:
    import fcntl
except ImportError:
    fcntl = None  # type: ignore[assignment]

TOKEN_PATTERN = "[0-9a-f]{8}"


@contextlib.contextmanager
def new_lock(folder: Path, prefix: str) -> Iterator[str]:
    """Holds a file named `prefix` and a new token, and yields the token."""
    while True:
        token = secrets.token_hex(4)
        path = folder / f"{prefix}{token}"
        try:
            with open(path, "xb") as file:
                if fcntl:
                    # Where the file system has no locks, nobody can take this one either.
                    with contextlib.suppress(OSError):
                        fcntl.flock(file, fcntl.LOCK_EX)
                if path.exists():  # or another job removed it just before it was locked
                    yield token
                    return
        finally:
            with contextlib.suppress(OSError):
                path.unlink()


def remove_if_abandoned(lock: Path) -> bool:
    """Whether the lock's job has ended and this call removed it."""
    try:
        if fcntl:
            with open(lock, "r+b") as file:  # NFS locks only what is open for writing
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                lock.unlink()
        else:
            lock.unlink()
    except OSError:
        return False
    return True
