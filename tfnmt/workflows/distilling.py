"""A student's corpus: a teacher's translations of its own training sources."""

import hashlib
import itertools
import logging
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from tfnmt.atomic import scratch_folder, writing_file
from tfnmt.data.prepared import PreparedData, Shard
from tfnmt.data.records import read_shard
from tfnmt.runs.run import Run
from tfnmt.text.lines import read_lines
from tfnmt.text.markers import SYNTHETIC_LABEL
from tfnmt.text.vocabulary import Vocabulary
from tfnmt.workflows.corpora import Corpus

if TYPE_CHECKING:
    from tfnmt.config.recipe import Recipe
    from tfnmt.files.corpus_files import CorpusFiles

STUDENT_CONFIG = "configs/student.gin"
_TRANSLATIONS = "teacher_translations"

_logger = logging.getLogger(__name__)


def distilled_corpus(teacher: Run, beam_options: Sequence[str]) -> Corpus:
    digest = hashlib.sha256(teacher.manifest["data_fingerprint"].encode())
    for _, weight in sorted(teacher.weights().items()):
        digest.update(weight.tobytes())
    identity = digest.hexdigest()

    def prepare_translations(out: Path, recipe: "Recipe", _: Vocabulary | None) -> PreparedData:
        from beam_pipelines.prepare import prepare

        data, options = teacher.prepared_data(), recipe.distillation
        folder = out.parent / _TRANSLATIONS / f"{identity[:12]}-beam-{options.beam}"
        translated = {shard: folder / f"{n:05}.txt" for n, shard in enumerate(data.shards)}
        with scratch_folder(out) as scratch:
            _translate_shards(teacher, options.beam, translated, scratch)
            train, dev = [], list["CorpusFiles"]()
            for number, metadata in enumerate(data.corpora):
                own = {shard: path for shard, path in translated.items() if shard.corpus == number}
                pairs = _pairs(own, options.keep_real_pairs)
                train.append(
                    _written(scratch / f"train{number}", pairs, metadata.language, metadata.weight)
                )
            for language, group in itertools.groupby(teacher.dev_pairs(), lambda p: p.language):
                pairs = ((pair.source, pair.reference) for pair in group)
                dev.append(_written(scratch / f"dev{len(dev)}", pairs, language))
            return prepare(
                train,
                dev,
                out,
                recipe.prepare,
                vocabulary=teacher.vocabulary,
                beam_options=beam_options,
            )

    label = f"of-{teacher.folder.resolve().name}"
    return Corpus(label, f"the translations by {teacher.folder}", identity, prepare_translations)


def _translate_shards(teacher: Run, beam: int, outputs: dict[Shard, Path], scratch: Path) -> None:
    """Writes the translations of each shard's sources, unless an earlier attempt did."""
    missing = [shard for shard, output in outputs.items() if not output.exists()]
    if not missing:
        return
    from export.tflite import write_tflite
    from tfnmt.runtime.translator import Translator
    from tfnmt.training.progress import showing_progress

    _logger.info("Translating the training sources with %s, at beam %d.", teacher.folder, beam)
    # LiteRT decodes several times faster than TensorFlow.
    write_tflite(teacher, scratch / "teacher.tflite", int8=True)
    translator = Translator(scratch / "teacher.tflite", beam)
    with showing_progress("Translating") as show:
        for done, shard in enumerate(missing):
            sources = [r.source_text.removeprefix(SYNTHETIC_LABEL) for r in read_shard(shard.path)]
            to = teacher.prepared_data().corpora[shard.corpus].language
            with writing_file(outputs[shard]) as temporary, temporary.open("wb") as file:
                for count, line in enumerate(translator.stream(sources, live=False, to=to), 1):
                    file.write(f"{line}\n".encode())
                    share = (done + count / len(sources)) / len(missing)
                    show(share, f"shard {done + 1} of {len(missing)}")


def _pairs(translated: dict[Shard, Path], keep_real: bool) -> Iterator[tuple[str, str]]:
    for shard, translations in translated.items():
        for record, translation in zip(
            read_shard(shard.path), read_lines(translations), strict=True
        ):
            yield record.source_text, translation
            if keep_real:
                yield record.source_text, record.target_text


def _written(
    stem: Path, pairs: Iterator[tuple[str, str]], language: str | None, weight: float | None = None
) -> "CorpusFiles":
    from tfnmt.files.corpus_files import CorpusFiles

    names = f"{stem}.source", f"{stem}.target"
    with open(names[0], "wb") as sources, open(names[1], "wb") as targets:
        for source, target in pairs:
            sources.write(f"{source}\n".encode())
            targets.write(f"{target}\n".encode())
    return CorpusFiles(names, ("und", language) if language else None, weight)  # "undetermined"
