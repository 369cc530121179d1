"""Holds back Ctrl-C and SIGTERM until the trainer has saved."""

import contextlib
import signal
import threading
from collections.abc import Iterator

_SIGNALS = (signal.SIGINT, signal.SIGTERM)


@contextlib.contextmanager
def deferred_interrupts() -> Iterator[list[int]]:
    """Yields a list that gains a signal when one comes. Leaving the block delivers it.

    A second signal is not held back. Only the main thread can receive signals at all.
    """
    received: list[int] = []
    if threading.current_thread() is not threading.main_thread():
        yield received
        return

    def restore() -> None:
        for number, handler in usual.items():
            signal.signal(number, handler)

    def note(number: int, _frame: object) -> None:
        received.append(number)
        restore()

    # A handler that was set outside Python reads as None, and could not be put back.
    usual = {n: signal.signal(n, note) for n in _SIGNALS if signal.getsignal(n) is not None}
    try:
        yield received
    finally:
        restore()
    if received and callable(handler := usual[signal.Signals(received[0])]):
        handler(received[0], None)
    if received == [signal.SIGINT]:
        raise KeyboardInterrupt
    if received:
        raise SystemExit(128 + received[0])
