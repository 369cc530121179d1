"""A .tflite translator, run by LiteRT alone. docs/tflite.md describes the file."""

import io
import json
import os
import zipfile
import zlib
from pathlib import Path

import numpy as np

from tfnmt.errors import UserError
from tfnmt.runtime.backends.interpreter_pool import InterpreterPool
from tfnmt.runtime.export_metadata import METADATA_FILE, ExportMetadata
from tfnmt.text.rules.profile import CorpusProfile
from tfnmt.text.vocabulary import Vocabulary

# The signatures.
GREEDY, USUAL_BEAM, BEAM = "greedy", "usual_beam", "beam"
USUAL_GLOSSARY, GLOSSARY = "usual_glossary", "glossary"
MEMORY, GLOSSARY_MEMORY = "memory", "glossary_memory"
TEXT = "text"  # for clients without the text rules
_LENGTH_STEP = 4


class TfliteModel:
    """Searches over piece ids. Several threads may share one."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._path = Path(path)
        # Read once, so that a new export under the same name cannot mix with this one.
        content = self._path.read_bytes()
        try:
            with zipfile.ZipFile(io.BytesIO(content)) as files:
                manifest = json.loads(files.read(METADATA_FILE))
                self.metadata = ExportMetadata.of_json(manifest, str(path))
                attached = {name: files.read(name) for name in files.namelist()}
            self.vocabulary = Vocabulary.of_files(attached)
            checksum = zlib.crc32(memoryview(content)[: manifest["model_bytes"]])
            if checksum != manifest["model_crc32"]:
                raise self._damaged()
        except (zipfile.BadZipFile, KeyError, TypeError, ValueError, zlib.error):
            raise self._damaged() from None
        self.options, self.max_source_length = self.metadata.search, self.metadata.max_source_length
        self.profile = self.metadata.profile or CorpusProfile.of_tokenizer(self.vocabulary.source)
        self.takes_glossary = self.metadata.takes_glossary
        self.takes_matches = self.metadata.takes_matches
        self._interpreters = InterpreterPool(content)

    def search(
        self, source_ids: np.ndarray, beam: int, n_best: int, terms: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """See `PieceModel`."""
        is_usual = beam > 1 and (beam, n_best) == (self.options.beam, 1)
        if terms is not None:
            signature = USUAL_GLOSSARY if is_usual else GLOSSARY
        elif beam == 1:
            signature = GREEDY
        else:
            signature = USUAL_BEAM if is_usual else BEAM
        return self._run(signature, beam, n_best, source_ids=source_ids, terms=terms)

    def search_with_matches(
        self,
        source_ids: np.ndarray,
        beam: int,
        n_best: int,
        terms: np.ndarray | None,
        matches: np.ndarray,
    ) -> tuple[np.ndarray, np.ndarray]:
        """See `MatchingModel`."""
        name = MEMORY if terms is None else GLOSSARY_MEMORY
        return self._run(name, beam, n_best, source_ids=source_ids, terms=terms, matches=matches)

    def _run(
        self, signature: str, beam: int, n_best: int, **ids: np.ndarray | None
    ) -> tuple[np.ndarray, np.ndarray]:
        inputs = {name: _padded(own) for name, own in ids.items() if own is not None}
        batch = len(inputs["source_ids"])
        if signature not in (GREEDY, USUAL_BEAM, USUAL_GLOSSARY):
            inputs.update(beam=np.array([beam], np.int32), n_best=np.array([n_best], np.int32))
        outputs = self._interpreters.run(signature, inputs, keep_shape=batch == 1)
        return outputs["ids"], outputs["scores"]

    def _damaged(self) -> UserError:
        return UserError(f"{self._path} is cut short, damaged, or not a .tflite file from tfnmt")


def _padded(ids: np.ndarray) -> np.ndarray:
    """Padding changes no result, and makes for fewer shapes."""
    *leading, length = ids.shape
    padded = np.zeros((*leading, length + -length % _LENGTH_STEP), np.int32)
    padded[..., :length] = ids
    return padded
