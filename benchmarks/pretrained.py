"""Cased sacreBLEU of t5-small's int8 .tflite files, en-de: imported, fine-tuned and distilled."""

import argparse
import json
import subprocess
from pathlib import Path

import tfnmt
from benchmarks.command_line import new_parser, run_benchmark
from benchmarks.corpus import DEV, SOURCE, TARGET, TEST, TRAIN, find_corpus
from benchmarks.peers import TRANSFORMERS
from benchmarks.places import WORK
from benchmarks.workers.protocol import Message
from tfnmt.errors import UserError
from tfnmt.evaluation.metrics import corpus_bleu
from tfnmt.text.lines import read_lines

MODEL, PREFIX = "google-t5/t5-small", "translate English to German: "
ROWS = "imported", "ctranslate2", "steps", "hour", "catalogues", "student"
_WORKER = Path(__file__).parent / "workers" / "ctranslate2_t5.py"
CATALOGUES = "/usr/share/locale/de/LC_MESSAGES"
_STUDENT_STEPS = 2214
# An hour is several epochs.
_LONG_RUN = ["Transformer.dropout = 0.1", "CrossEntropy.label_smoothing = 0.1"]

TestSets = dict[str, tuple[list[str], list[str]]]


def _test_sets(arguments: argparse.Namespace) -> TestSets:
    corpus = find_corpus(arguments.corpus)
    sets = {"multi30k": (corpus.lines(TEST), corpus.lines(TEST, TARGET))}
    if arguments.ntrex:
        files = (arguments.ntrex / f"test.{side}.gz" for side in (SOURCE, TARGET))
        sources, references = (list(read_lines(file)) for file in files)
        sets["ntrex"] = sources, references
    if arguments.flutter:
        files = (arguments.flutter / f"intl_{side}.arb" for side in (SOURCE, TARGET))
        english, german = (json.loads(file.read_bytes()) for file in files)
        keys = [key for key in english if key in german and not key.startswith("@")]
        sets["flutter-gallery"] = [english[key] for key in keys], [german[key] for key in keys]
    most = 10 if arguments.quick else None
    return {name: (sources[:most], targets[:most]) for name, (sources, targets) in sets.items()}


def _scores(translations: list[str], sets: TestSets, kept: Path) -> Message:
    """`translations` are those of all the sets, end to end."""
    kept.write_text(json.dumps(translations, ensure_ascii=False, indent=0), encoding="utf-8")
    waiting = iter(translations)
    return {
        name: round(corpus_bleu([next(waiting) for _ in references], [references]), 2)
        for name, (_, references) in sets.items()
    }


def _runs(row: str, arguments: argparse.Namespace) -> dict[str, Path]:
    """Made in `arguments.work`, unless they are there."""
    work, corpus = arguments.work, find_corpus(arguments.corpus)
    if not (imported := work / "imported").exists():
        tfnmt.import_model(MODEL, imported, (SOURCE, TARGET))
    if row == "imported":
        return {row: imported}
    train, dev = tuple(corpus.pair(TRAIN)), tuple(corpus.pair(DEV))

    def trained(name: str, config: str, steps: int | None = None, **options: object) -> Path:
        steps = 2 if arguments.quick else steps
        options = {"train": train, "dev": dev, "steps": steps} | options
        if not (work / name / "weights.npz").exists():
            tfnmt.Run.train(f"configs/{config}.gin", folder=work / name, export=False, **options)  # type: ignore[arg-type]
        return work / name

    if row == "steps":
        return {row: trained(row, "finetune", 300, init_from=imported)}
    if row == "catalogues":
        text = {"train": CATALOGUES, "dev": None, "languages": (SOURCE, TARGET)}
        return {row: trained(row, "finetune", 600, init_from=imported, **text)}
    minutes = None if arguments.quick else 60
    teacher = trained("hour", "finetune", init_from=imported, minutes=minutes, bind=_LONG_RUN)
    if row == "hour":
        return {row: teacher}
    steps, bind = 2 if arguments.quick else _STUDENT_STEPS, ["Distillation.beam = 2"]
    tfnmt.distill(teacher, text=train[0], steps=steps, bind=bind, folder=work / row, export=False)
    return {row: work / row, "on_references": trained("on_references", "student", steps)}


def _measure(arguments: argparse.Namespace) -> Message:
    sets, results = _test_sets(arguments), {}
    lines = [line for sources, _ in sets.values() for line in sources]
    arguments.work.mkdir(parents=True, exist_ok=True)
    if arguments.row == "ctranslate2":
        command = [arguments.python or TRANSFORMERS.python(), "-I", _WORKER, MODEL, PREFIX]
        done = subprocess.run(command, input=json.dumps(lines), capture_output=True, text=True)
        if done.returncode:
            raise UserError(f"CTranslate2 failed:\n{done.stderr[-2000:]}")
        return _scores(json.loads(done.stdout), sets, arguments.work / "ctranslate2.json")
    for name, run in _runs(arguments.row, arguments).items():
        if not (file := arguments.work / f"{name}.tflite").exists():
            tfnmt.export(run, "tflite", file)
        translations = tfnmt.Translator(file).translate(lines)
        results[name] = _scores(translations, sets, file.with_suffix(".json"))
        results[name]["megabytes"] = round(file.stat().st_size / 1e6, 1)
    return results


if __name__ == "__main__":
    parser = new_parser("pretrained", __doc__)
    add = parser.add_argument
    add("row", choices=ROWS)
    add("--ntrex", type=Path, metavar="DIR", help="also score on its test.en.gz and test.de.gz")
    add("--flutter", type=Path, metavar="DIR", help="and on its intl_en.arb and intl_de.arb")
    add("--work", type=Path, default=WORK / "pretrained", metavar="DIR", help="keeps the runs")
    add("--python", type=Path, help="one that has Transformers; by default it is installed")
    run_benchmark(parser, _measure)
