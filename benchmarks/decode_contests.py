"""The work behind each figure of the decoding benchmark."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import replace

from benchmarks.corpus import TARGET, TEST, Corpus
from benchmarks.decoders import System, race, running, tuned
from benchmarks.exports import BASE_STEPS, BEAM, Exports
from benchmarks.machine import cores
from benchmarks.peers import CTRANSLATE2, OPENNMT
from benchmarks.whole_command import cold_start
from benchmarks.workers.protocol import Message
from tfnmt.errors import UserError
from tfnmt.evaluation.metrics import corpus_bleu

# CTranslate2 picks MKL or oneDNN by the processor's maker, so both are tried. A few lines settle
# it, and must: the wrong one can be ten times slower.
_CTRANSLATE2_BACKENDS = [{"environment": {"CT2_USE_MKL": flag}} for flag in ("0", "1")]
# tfnmt sets this allocator for itself, so the peer has it too.
_ALLOCATOR = {"TF_CPU_ALLOCATOR_USE_BFC": "true"}


class Contests:
    """Each public method gives the figures of the key that it is named for."""

    def __init__(
        self, corpus: Corpus, exports: Mapping[str, Exports], keys: Sequence[str], quick: bool
    ) -> None:
        self._exports, self._keys, self._quick = exports, keys, quick
        sources = corpus.distinct_sources()
        self._references = corpus.lines(TEST, TARGET)[: 40 if quick else None]
        self._test = sources[: len(self._references)]
        self._file = sources[: 100 if quick else 10_000]
        self._spare = sources[::-1]  # for warming up and tuning, and never timed

    def single_beam4(self) -> Message:
        return self._race(self._singles("transformer", BEAM, 30), self._test_in_parts(5) * 2)

    def single_greedy(self) -> Message:
        return self._race(self._singles("transformer", 1, 30), self._test_in_parts(5) * 2)

    def base_single_beam4(self) -> Message:
        systems = self._singles("base", BEAM, 2)
        rounds = [part[:8] for part in self._test_in_parts(5)]
        for system in systems.values():
            with running(system) as decoder:
                reply = decoder.worker.ask(lengths_of=[line for part in rounds for line in part])
            if (lengths := set(reply["lengths"])) != {BASE_STEPS}:
                raise UserError(f"{system.name} took {sorted(lengths)} steps, not {BASE_STEPS}")
        timings = race(systems, rounds, self._spare[:3])
        return {side: timing.figures() | {"steps": BASE_STEPS} for side, timing in timings.items()}

    def file_beam4(self) -> Message:
        return {"ours": self._files["file_beam4"], "peer": self._files["peer"]}

    def student_file(self) -> Message:
        return {"ours": self._files["student_file"], "peer": self._files["peer"]}

    def savedmodel_file(self) -> Message:
        exports = self._exports["transformer"]
        # Each core sends a batch at a time, as a server's threads would.
        settings = {"beam": BEAM, "batch_size": 32, "threads": cores()}
        systems = {
            "ours": System(
                "tfnmt SavedModel", "tfnmt_decoder", None, exports["saved_model"], settings
            ),
            "peer": System(
                "OpenNMT-tf SavedModel",
                "opennmt_decoder",
                OPENNMT,
                exports["opennmt_saved_model"],
                settings,
            ),
        }
        for side, system in systems.items():
            threads = [
                {"environment": _ALLOCATOR | {"TF_NUM_INTRAOP_THREADS": str(count)}}
                for count in dict.fromkeys([1, cores()])
            ]
            systems[side] = self._tuned(system, 256, threads)
        return self._race(systems, self._test_in_parts(4))

    def float_agreement(self) -> Message:
        exports = self._exports["transformer"]
        ours = self._ours("transformer", 1, threads=cores(), batch_size=64)
        peer = self._peer("transformer", 1, one_at_a_time=True, compute_type="float32")
        outputs = []
        for system, form in ((ours, "saved_model"), (peer, "ctranslate2_float")):
            with running(replace(system, model=exports[form])) as decoder:
                outputs.append(decoder.translate(self._test)[0])
        same = sum(one == other for one, other in zip(*outputs, strict=True))
        return {"lines": len(self._test), "same_lines": same, "share": same / len(self._test)}

    def cold_start(self) -> Message:
        model = self._exports["transformer"]["int8.tflite"]
        return cold_start(model, self._test[: 1 if self._quick else 5])

    @functools.cached_property
    def _files(self) -> Message:
        """Both keys are set against the same CTranslate2, so the three take turns in one race."""
        splits = dict.fromkeys([(cores(), 1), (1, cores())])
        peer = self._peer("transformer", BEAM, inter_threads=cores(), batch_size=32)
        systems = {
            "peer": self._tuned(
                self._tuned(peer, 128, _CTRANSLATE2_BACKENDS),
                1000,
                [{"inter_threads": inter, "intra_threads": intra} for inter, intra in splits],
                [{"batch_size": size} for size in (8, 16, 32, 64, 128)],
            )
        }
        for key, role, beam in (
            ("file_beam4", "transformer", BEAM),
            ("student_file", "student", 1),
        ):
            if key in self._keys:
                systems[key] = self._tuned(
                    self._ours(role, beam, threads=cores(), batch_size=8),
                    1000,
                    [{"batch_size": size} for size in (1, 2, 4, 8, 16, 32)],
                    [{"threads": count} for count in (cores(), cores() + 1)],
                )
        return self._race(systems, [self._file] * (1 if self._quick else 3))

    def _singles(self, role: str, beam: int, tuning_lines: int) -> dict[str, System]:
        peer = self._peer(role, beam, one_at_a_time=True)
        return {
            "ours": self._ours(role, beam, one_at_a_time=True, threads=1, batch_size=1),
            "peer": self._tuned(peer, tuning_lines, _CTRANSLATE2_BACKENDS),
        }

    def _ours(self, role: str, beam: int, **settings: object) -> System:
        student = role == "student"
        model = self._exports[role]["recipe.tflite" if student else "int8.tflite"]
        name = "tfnmt student int8" if student else "tfnmt int8"
        return System(name, "tfnmt_decoder", None, model, {"beam": beam, **settings})

    def _peer(self, role: str, beam: int, **settings: object) -> System:
        model = self._exports[role]["ctranslate2_int8"]
        defaults = {"beam": beam, "inter_threads": 1, "intra_threads": 1}
        return System(
            "CTranslate2 int8", "ctranslate2_decoder", CTRANSLATE2, model, defaults | settings
        )

    def _tuned(self, system: System, lines: int, *choices: Sequence[Message]) -> System:
        if self._quick:
            return tuned(system, self._spare[:4], *(options[:2] for options in choices))
        return tuned(system, self._spare[:lines], *choices)

    def _test_in_parts(self, count: int) -> list[list[str]]:
        """Parts of like lengths, so that one pass gives both a median and the BLEU."""
        count = 2 if self._quick else count
        by_length = sorted(range(len(self._test)), key=lambda number: len(self._test[number]))
        return [[self._test[n] for n in sorted(by_length[at::count])] for at in range(count)]

    def _race(self, systems: Mapping[str, System], rounds: Sequence[Sequence[str]]) -> Message:
        figures = {}
        for side, timing in race(systems, rounds, self._spare[: 4 if self._quick else 64]).items():
            hypotheses = [timing.translations[source] for source in self._test]
            bleu = round(corpus_bleu(hypotheses, [self._references]), 2)
            model = timing.system.model
            size = sum(path.stat().st_size for path in [model, *model.rglob("*")] if path.is_file())
            figures[side] = timing.figures() | {"bleu": bleu, "model_mb": round(size / 1e6, 2)}
        return figures
