"""Writes a run in another form, and checks it before putting it in place."""

import dataclasses
import importlib.util
import logging
import os
from pathlib import Path
from typing import TYPE_CHECKING

from tfnmt.atomic import writing_file, writing_folder
from tfnmt.errors import UserError
from tfnmt.quiet import quietly, start_tensorflow
from tfnmt.runtime.loading import graph_engine, open_engine, open_runs, text_graph, trained_engine
from tfnmt.runtime.translation import Engine
from tfnmt.workflows.arguments import PathLike, Paths, paths_in

if TYPE_CHECKING:
    from export.verify import Agreement, Comparison
    from tfnmt.runs.ensemble import EnsembleRun
    from tfnmt.runs.run import Run
    from tfnmt.search.shortlist import Shortlist
    from tfnmt.workflows.given_text import Text

logger = logging.getLogger(__name__)

FORMATS = ("savedmodel", "tflite", "web", "ctranslate2")
# What training leaves in the run folder, by format.
EXPORTS = {"savedmodel": "saved_model", "tflite": "model.tflite"}


@quietly()
def export(
    runs: Paths,
    format: str,
    out: PathLike,
    *,
    int8: bool = True,
    shortlist: bool = False,
    trim_to: "Text | None" = None,
) -> "Comparison | Agreement":
    """Writes an export, and returns how its translations compare with the run's.

    Args:
        runs: a run, or several as an ensemble.
        format: the form to write, such as "savedmodel", "tflite" or "ctranslate2".
        out: a file for "tflite", else a folder.
        int8: False keeps float32 weights, as a SavedModel always does.
        shortlist: search only the pieces likely for each sentence; needs the run's prepared data.
        trim_to: files or sentences of both languages. A pretrained model keeps only their pieces.
    """
    trained = open_runs(paths_in(runs), "exporting")
    if trim_to is not None:
        _check_request(trained, format, Path(out), shortlist)
        if shortlist or len(trained.runs) > 1:
            raise UserError("--trim-to takes a single run, and no --shortlist")
        trained = _trimmed(trained.runs[0], trim_to)
    return export_run(trained, format, out, int8=int8, shortlist=shortlist)


def export_run(
    run: "Run | EnsembleRun",
    format: str,
    out: str | os.PathLike[str],
    *,
    int8: bool = True,
    shortlist: bool = False,
) -> "Comparison | Agreement":
    """Exports under a temporary name, compares with the checkpoint, and only then renames."""
    out = Path(out)
    _check_request(run, format, out, shortlist)
    start_tensorflow()
    pieces = _build_shortlist(run.runs[0]) if shortlist else None
    if format == "savedmodel":
        comparison = _export_saved_model(run, out, pieces)
    elif format == "tflite":
        comparison = _export_tflite(run, out, int8, pieces)
    elif format == "web":
        comparison = _export_web(run, out, int8, pieces)
    else:
        comparison = _export_ctranslate2(run, out, int8)
    logger.info("Exported %s: %s.", out, comparison)
    return comparison


def _trimmed(run: "Run", text: "Text") -> "Run":
    """Refuses, as it would an export, a trimmed run that translates worse than the whole one."""
    from export.verify import pairs_to_check, verify
    from tfnmt.pretrained.trimming import TrimmedRun
    from tfnmt.runtime.translator import Translator
    from tfnmt.workflows.given_text import all_lines

    trimmed = TrimmedRun(run, all_lines(text, None))
    after, before = (Translator(trained_engine(each)).translate for each in (trimmed, run))
    advice = "give --trim-to more text, of both languages"
    comparison = verify(after, before, pairs_to_check(trimmed), exact=False, advice=advice)
    sizes = (each.vocabulary.target.size for each in (trimmed, run))
    logger.info("Kept %d of %d pieces: %s.", *sizes, comparison)
    return trimmed


def _check_request(run: "Run | EnsembleRun", format: str, out: Path, shortlist: bool) -> None:
    from export import destination

    for member in run.runs:
        if not member.has_weights():
            raise UserError(f"{member.folder} has no checkpoint yet; train it first")
    if format == "savedmodel":
        destination.check_saved_model_destination(out)
    elif format == "tflite":
        destination.check_tflite_destination(out)
    elif format == "web":
        destination.check_web_destination(out)
    elif format == "ctranslate2":
        if shortlist:
            raise UserError("--shortlist applies to savedmodel, tflite and web, not to ctranslate2")
        if importlib.util.find_spec("ctranslate2") is None:
            raise UserError("this format needs another package: pip install 'ctranslate2>=4.9,<5'")
        destination.check_ctranslate2_destination(out)
    else:
        raise UserError(f"unknown format {format!r}; choose from {', '.join(FORMATS)}")


def _export_saved_model(
    run: "Run | EnsembleRun", base: Path, shortlist: "Shortlist | None"
) -> "Comparison | Agreement":
    from export.saved_model import adding_version, write_saved_model

    full = text_graph(run)
    with adding_version(base) as version:
        write_saved_model(text_graph(run, shortlist) if shortlist else full, version)
        return _verified(version, graph_engine(full), run, False, shortlist)


def _export_tflite(
    run: "Run | EnsembleRun", path: Path, int8: bool, shortlist: "Shortlist | None"
) -> "Comparison | Agreement":
    from export.tflite import write_tflite

    with writing_file(path) as temporary:
        write_tflite(run, temporary, int8=int8, shortlist=shortlist)
        return _verified(temporary, trained_engine(run), run, int8, shortlist)


def _verified(
    path: Path,
    checkpoint: Engine,
    run: "Run | EnsembleRun",
    int8: bool,
    shortlist: "Shortlist | None",
) -> "Comparison | Agreement":
    from export.verify import pairs_to_check, verify
    from tfnmt.runtime.translator import Translator
    from tfnmt.text.rules.memory import TranslationMemory

    pairs, engines = pairs_to_check(run), (open_engine([path]), checkpoint)

    def compared(memory: TranslationMemory | None) -> "Comparison | Agreement":
        exported, expected = (Translator(engine, memory=memory).translate for engine in engines)
        exact = not int8 and shortlist is None
        return verify(exported, expected, pairs, exact=exact, advice=_advice(int8, shortlist))

    comparison = compared(None)
    if checkpoint.takes_matches:  # Each pair is then its own fuzzy match, and no exact one.
        compared(TranslationMemory((f"{pair.source} …", pair.reference) for pair in pairs))
    return comparison


def _export_web(
    run: "Run | EnsembleRun", folder: Path, int8: bool, shortlist: "Shortlist | None"
) -> "Comparison | Agreement":
    from export.destination import check_web_destination
    from export.litert_js import runtime_files
    from export.text_signature.signature import why_not_served
    from export.web import MODEL_FILE, write_page

    if obstacle := why_not_served(run):
        raise UserError(f"a page cannot run this model, since {obstacle}")
    runtime = runtime_files()
    with writing_folder(folder) as temporary:
        comparison = _export_tflite(run, temporary / MODEL_FILE, int8, shortlist)
        write_page(temporary, runtime)
        check_web_destination(folder)  # Minutes have passed.
    return comparison


def _export_ctranslate2(
    run: "Run | EnsembleRun", folder: Path, int8: bool
) -> "Comparison | Agreement":
    from export.ctranslate2_model import translate_with_ctranslate2, write_ctranslate2
    from export.verify import pairs_to_check, verify
    from tfnmt.runtime.graph.text_graph import TextGraph
    from tfnmt.runtime.translator import Translator

    with writing_folder(folder) as temporary:
        write_ctranslate2(run, temporary, int8=int8)
        # The engines' beam searches differ, so it is greedy search that compares the weights.
        # It has none of the rules for text either.
        plain = {"split_sentences": False, "protect_placeholders": False, "restore_capitals": False}
        greedy = dataclasses.replace(run.search, beam=1, **plain)
        graph = TextGraph(run.load_model(), run, greedy)
        return verify(
            lambda lines, to: translate_with_ctranslate2(temporary, lines, 1),
            Translator(graph_engine(graph)).translate,
            pairs_to_check(run),
            exact=not int8,
            advice=_advice(int8, None),
        )


def _advice(int8: bool, shortlist: "Shortlist | None") -> str:
    remedies = ["with --float"] * int8 + ["without --shortlist"] * (shortlist is not None)
    return f"try {' or '.join(remedies)}" if remedies else ""


def _build_shortlist(run: "Run") -> "Shortlist":
    import numpy as np

    from tfnmt.data.alignment.lexicon import likeliest_translations
    from tfnmt.data.records import read_shard
    from tfnmt.search.shortlist import TRANSLATIONS_PER_PIECE, build_shortlist
    from tfnmt.workflows.run_alignment import ensure_alignment

    data = run.prepared_data()
    ensure_alignment(run, data)
    translations = likeliest_translations(run.alignment, run.vocabulary, TRANSLATIONS_PER_PIECE)
    target_counts = np.zeros(run.vocabulary.target.size, np.int64)
    for shard in data.shards:
        ids = [piece for record in read_shard(shard.path) for piece in record.target_ids]
        target_counts += np.bincount(np.array(ids, np.int64), minlength=len(target_counts))
    return build_shortlist(translations, target_counts, run.vocabulary.shared)
