"""The exported models that get timed. They are reused until the weights or the code change."""

import hashlib
import json
import logging
import shutil
from pathlib import Path

from benchmarks.corpus import TRAIN, Corpus
from benchmarks.machine import versions
from benchmarks.peers import CTRANSLATE2, OPENNMT
from benchmarks.places import CHECKOUT, WORK
from benchmarks.trained_runs import weights_digest
from benchmarks.worker import Worker
from benchmarks.workers.protocol import Message
from tfnmt.atomic import writing_folder
from tfnmt.runs.run import Run

BEAM = 4
BASE_STEPS = 20
_BASE = {"width": 512, "feed_forward_width": 2048, "heads": 8}
_QUICK_BASE = {"width": 64, "feed_forward_width": 128, "heads": 8}
_CODE = ("tfnmt/**/*.py", "export/**/*.py", "benchmarks/opennmt_files.py")
_WORKERS = ("benchmarks/workers/*_exporter.py", "benchmarks/workers/opennmt_models.py")

_logger = logging.getLogger(__name__)


class Exports:
    """One model's exports, each under the name of its form."""

    def __init__(self, role: str, source: Message, identity: str) -> None:
        digest = hashlib.sha256(json.dumps([identity, versions()]).encode())
        for path in sorted(path for pattern in _CODE + _WORKERS for path in CHECKOUT.glob(pattern)):
            digest.update(path.read_bytes())
        self._role, self._source = role, source
        self._folder = WORK / "exports" / role / digest.hexdigest()[:12]

    @classmethod
    def of_run(cls, role: str, run: Run) -> "Exports":
        return cls(role, {"run": run.folder}, weights_digest(run) + repr(run.bindings))

    @classmethod
    def of_random_base(cls, corpus: Corpus, quick: bool) -> "Exports":
        layers = dict.fromkeys(("encoder_layers", "decoder_layers"), 1 if quick else 6)
        base = {
            "model": (_QUICK_BASE if quick else _BASE) | layers,
            "pieces": 32_000,
            "steps": BASE_STEPS,
            "text": corpus.pair(TRAIN),
        }
        return cls("base", {"base": base}, repr(base))

    def __getitem__(self, form: str) -> Path:
        return self._folder / form

    def build(self, forms: set[str]) -> None:
        """Writes those of `forms` that are missing."""
        missing = {form for form in forms if not self[form].exists()}
        if not missing:
            return
        _logger.info("Exporting the %s: %s.", self._role, ", ".join(sorted(missing)))
        if not self._folder.exists():
            shutil.rmtree(self._folder.parent, ignore_errors=True)  # those of older weights or code
            self._folder.mkdir(parents=True)
        ours = {"opennmt_weights" if form == "opennmt_saved_model" else form for form in missing}
        settings = {
            "forms": sorted(form for form in ours if not self[form].exists()),
            "folder": self._folder,
            "beam": BEAM,
            "peer_packages": CTRANSLATE2.packages,
        }
        with Worker("tfnmt_exporter", self._source | settings) as worker:
            worker.receive()
        if "opennmt_saved_model" in missing:
            with writing_folder(self["opennmt_saved_model"]) as out:
                settings = {"weights": self["opennmt_weights"], "out": out, "beam": BEAM}
                with Worker("opennmt_exporter", settings, OPENNMT) as worker:
                    worker.receive()
