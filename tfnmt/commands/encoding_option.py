"""--encoding, for every command that reads text."""

import argparse
from typing import Any

from tfnmt.errors import UserError
from tfnmt.text.encodings import Encodings


class _AddEncoding(argparse.Action):
    def __call__(self, _parser: Any, found: Any, value: Any, _option: str | None = None) -> None:
        try:
            found.encoding = (found.encoding or Encodings()).with_option(value)
        except UserError as error:
            raise argparse.ArgumentError(self, str(error)) from None


def add_encoding_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--encoding",
        action=_AddEncoding,
        metavar="NAME[:FILE]",
        help="of that file, or of all that are not UTF-8 and declare none; may repeat",
    )
