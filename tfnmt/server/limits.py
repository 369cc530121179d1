"""How much the server takes on, and how it refuses the rest."""

import logging
import traceback

MAX_BODY_BYTES = 20_000_000
MAX_REQUEST_CHARACTERS = 4_000_000
MAX_REQUEST_LINES = 100_000
MAX_ALTERNATIVES = 15
BODY_SECONDS = 120.0  # to send a request's body

MAX_OPEN_REQUESTS = 512
# Small requests count against the number above alone, so that large ones never shut them out.
SMALL_BODY_BYTES = 65_536
SMALL_REQUEST_CHARACTERS = 10_000
MAX_OPEN_BYTES = 100_000_000
GUESSED_BODY_BYTES = 2_000_000  # for one in chunks, or compressed, that is still arriving
MAX_QUEUED_CHARACTERS = 10_000_000

DOWNLOAD_SECONDS = 1800.0
MAX_DOWNLOADS = 1000
MAX_DOWNLOAD_BYTES = 200_000_000

logger = logging.getLogger(__name__)


class Refusal(Exception):
    """Becomes the answer `{"error": message}`. A UserError does too, with the status 400."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


def busy() -> Refusal:
    return Refusal(429, "the server is busy; try again later")


def check_size(count: int, most: int, what: str) -> None:
    if count > most:
        raise Refusal(413, f"the request holds more than {most:,} {what}")


def log_fault(error: BaseException) -> None:
    """Leaves out the error's message, which may quote a client's text."""
    frames = "".join(traceback.format_tb(error.__traceback__))
    logger.error("A request failed with %s in:\n%s", type(error).__name__, frames.rstrip())
