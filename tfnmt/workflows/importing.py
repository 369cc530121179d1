"""Pretrained translators as runs, and as the start of a training job."""

import logging
import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from tfnmt.workflows.arguments import PathLike

if TYPE_CHECKING:
    from tfnmt.files.corpus_files import CorpusFiles

_IMPORTS = Path("runs", "imported")

_logger = logging.getLogger(__name__)


def starting_run(start: PathLike, train: Sequence["CorpusFiles"]) -> PathLike:
    """A run's folder. A name on Hugging Face is imported once, in the direction of `train`."""
    from tfnmt.pretrained.files import is_hub_name

    if not (train and is_hub_name(os.fspath(start))):
        return start
    from tfnmt.pretrained.importing import import_model

    directions = set(map(_direction, train))
    languages = directions.pop() if len(directions) == 1 else None
    folder = _IMPORTS / Path(start) / "-".join(languages or ["all"])
    if not folder.exists():
        _logger.info("Importing %s into %s.", start, folder)
        import_model(start, folder, languages)
    return folder


def _direction(corpus: "CorpusFiles") -> tuple[str, str] | None:
    from tfnmt.files.direction import by_endings

    if corpus.languages:
        source, target = (codes.partition(",")[0] for codes in corpus.languages)
        return source, target
    return by_endings(corpus.paths) if len(corpus.paths) == 2 else None
