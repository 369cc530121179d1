"""Keeps Beam's warnings about features that we do not use off the terminal."""

import contextlib
import logging
import os
from collections.abc import Iterator


@contextlib.contextmanager
def beam_logs_hidden() -> Iterator[None]:
    """Beam gives the root logger a printing handler unless it has one, so this lends it one."""
    silence = logging.NullHandler()
    if not os.environ.get("TFNMT_VERBOSE"):
        logging.getLogger().addHandler(silence)
    try:
        yield
    finally:
        logging.getLogger().removeHandler(silence)
