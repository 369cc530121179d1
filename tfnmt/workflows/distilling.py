"""A student's corpus: a teacher's translations of given text, or of its own training sources."""

import functools
import hashlib
import itertools
import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from tfnmt.atomic import scratch_folder, writing_file
from tfnmt.data.dev_set import DevPair
from tfnmt.data.prepared import PreparedData, Shard
from tfnmt.data.records import read_shard
from tfnmt.errors import UserError
from tfnmt.runs.run import Run
from tfnmt.text.languages import choose_language
from tfnmt.text.lines import read_lines
from tfnmt.text.markers import SYNTHETIC_LABEL
from tfnmt.text.normalize import normalize
from tfnmt.text.vocabulary import Vocabulary
from tfnmt.workflows.corpora import Corpus

if TYPE_CHECKING:
    from tfnmt.config.recipe import Recipe
    from tfnmt.files.corpus_files import CorpusFiles

STUDENT_CONFIG = "configs/student.gin"
_TRANSLATIONS = "teacher_translations"
_LINES_A_SHARD = 10_000

_logger = logging.getLogger(__name__)


class _Sources(NamedTuple):
    """What is translated, and stored, at one go."""

    pairs: Callable[[], Iterable[tuple[str, str | None]]]  # each with its reference, if it has one
    corpus: int
    language: str | None  # to translate into
    weight: float | None = None


def keeps_vocabulary(teacher: Run) -> bool:
    """A pretrained model's would be most of a small student."""
    return not teacher.profile.pretrained


def distilled_corpus(
    teacher: Run, text: Iterable[str] | None, to: str | None, beam_options: Sequence[str]
) -> Corpus:
    """`text` takes the place of the teacher's training sources, and goes into the language `to`."""
    if text is None:
        if to or teacher.manifest["data"] is None:
            raise UserError("give the text for the teacher to translate, with --text")
        lines, digest = [], hashlib.sha256(teacher.manifest["data_fingerprint"].encode())
    else:
        to = choose_language(to, teacher.vocabulary.languages)
        if not (lines := list(dict.fromkeys(filter(None, map(normalize, text))))):
            raise UserError("the text for the teacher to translate is empty")
        digest = hashlib.sha256("\n".join([to or "", *lines]).encode())
    for _, weight in sorted(teacher.weights().items()):
        digest.update(weight.tobytes())
    identity = digest.hexdigest()

    def prepare_translations(out: Path, recipe: "Recipe", _: Vocabulary | None) -> PreparedData:
        from beam_pipelines.prepare import prepare

        options = recipe.distillation
        shards = _shards_of_text(lines, to) if lines else _own_shards(teacher.prepared_data())
        folder = out.parent / _TRANSLATIONS / f"{identity[:12]}-beam-{options.beam}"
        translated = {folder / f"{n:05}.txt": shard for n, shard in enumerate(shards)}
        with scratch_folder(out) as scratch:
            _translate_shards(teacher, options.beam, translated, scratch)
            train = []
            for number, shard in sorted({shard.corpus: shard for shard in shards}.items()):
                own = {path: other for path, other in translated.items() if other.corpus == number}
                pairs = _pairs(own, options.keep_real_pairs)
                train.append(
                    _written(scratch / f"train{number}", pairs, shard.language, shard.weight)
                )
            # With none, some of the teacher's translations are held out.
            dev = [pair for pair in teacher.dev_pairs() if not lines or pair.language in (None, to)]
            return prepare(
                train,
                _dev_files(dev, scratch),
                out,
                recipe.prepare,
                vocabulary=teacher.vocabulary if keeps_vocabulary(teacher) else None,
                beam_options=beam_options,
            )

    label = f"of-{teacher.folder.resolve().name}"
    return Corpus(label, f"the translations by {teacher.folder}", identity, prepare_translations)


def _shards_of_text(lines: list[str], to: str | None) -> list[_Sources]:
    def pairs(start: int) -> list[tuple[str, None]]:
        return [(line, None) for line in lines[start : start + _LINES_A_SHARD]]

    starts = range(0, len(lines), _LINES_A_SHARD)
    return [_Sources(functools.partial(pairs, start), 0, to) for start in starts]


def _own_shards(data: PreparedData) -> list[_Sources]:
    def sources(shard: Shard) -> _Sources:
        corpus = data.corpora[shard.corpus]
        return _Sources(
            lambda: ((r.source_text, r.target_text) for r in read_shard(shard.path)),
            shard.corpus,
            corpus.language,
            corpus.weight,
        )

    return list(map(sources, data.shards))


def _translate_shards(teacher: Run, beam: int, shards: dict[Path, _Sources], scratch: Path) -> None:
    """Writes the translations of each shard's sources, unless an earlier attempt did."""
    missing = {output: shard for output, shard in shards.items() if not output.exists()}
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
        for done, (output, shard) in enumerate(missing.items()):
            sources = [source.removeprefix(SYNTHETIC_LABEL) for source, _ in shard.pairs()]
            translations = translator.stream(sources, live=False, to=shard.language)
            with writing_file(output) as temporary, temporary.open("wb") as file:
                for count, line in enumerate(translations, 1):
                    file.write(f"{line}\n".encode())
                    share = (done + count / len(sources)) / len(missing)
                    show(share, f"shard {done + 1} of {len(missing)}")


def _pairs(translated: dict[Path, _Sources], keep_real: bool) -> Iterator[tuple[str, str]]:
    for path, shard in translated.items():
        for (source, reference), translation in zip(shard.pairs(), read_lines(path), strict=True):
            yield source, translation
            if keep_real and reference is not None:
                yield source, reference


def _dev_files(pairs: list[DevPair], scratch: Path) -> list["CorpusFiles"]:
    groups = itertools.groupby(pairs, lambda pair: pair.language)
    return [
        _written(scratch / f"dev{number}", (pair[:2] for pair in group), language)
        for number, (language, group) in enumerate(groups)
    ]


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
