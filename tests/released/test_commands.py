"""The commands, flags and Python of the release's docs, on its stored models."""

import gzip
import json
import re
from pathlib import Path

import polib
import pytest

import tfnmt
from tests.released.release import expected
from tests.released.usage import command, lines_of
from tfnmt.commands.main import main

XLIFF = """<xliff version="2.0" xmlns="urn:oasis:names:tc:xliff:document:2.0" srcLang="en">
<file id="f"><unit id="u"><segment><source>{}</source></segment></unit></file></xliff>"""
# Every flag that the release's docs name.
FLAGS = {
    "prepare": "train dev out languages weight encoding terms vocabulary vocabulary-size "
    "vocabulary-kind source-kind target-kind new-pieces dictionary-size drop-misaligned "
    "misaligned-caught no-placeholders monolingual separate-vocabularies max-length max-ratio "
    "held-out-pairs seed",
    "align": "train data out method split iterations",
    "terms": "train text general count out",
    "train": "config bind train dev languages weight encoding terms vocabulary data run steps "
    "minutes init-from elmo target-elmo no-export",
    "distill": "config minutes",
    "backtranslate": "input output exclude sample",
    "translate": "input output beam n-best to glossary languages sample temperature top-k seed "
    "alignments threads batch-size encoding",
    "evaluate": "source reference json report ensemble tokenize lowercase glossary beam to",
    "score": "source target alignments",
    "info": "json",
    "export": "format out float shortlist",
}


@pytest.fixture
def pinned(released):
    """The stored .tflite file's translations, which are also in pinned.en and pinned.de."""
    released("tflite")
    texts = {source: text for source, (text, _) in expected("tflite")["translations"].items()}
    Path("pinned.en").write_text(as_text(texts), encoding="utf-8")
    Path("pinned.de").write_text(as_text(texts.values()), encoding="utf-8")
    return texts


def as_text(lines):
    return "".join(f"{line}\n" for line in lines)


def rows(text):
    return [line.split("\t") for line in text.splitlines()]


def report(folder):
    return json.loads(Path(folder, "report.json").read_bytes())


@pytest.mark.parametrize("name", FLAGS)
def test_a_command_keeps_its_flags(name, capsys):
    with pytest.raises(SystemExit):
        main([name, "--help"])
    assert set(FLAGS[name].split()) <= set(re.findall(r"--([a-z-]+)", capsys.readouterr().out))


def test_translate(pinned):
    sources, translations = as_text(pinned), as_text(pinned.values())
    assert command("translate model.tflite", sources) == translations
    Path("in.gz").write_bytes(gzip.compress(sources.encode("latin-1")))
    flags = "--beam 4 --threads 1 --batch-size 2 --encoding latin-1"
    command(f"translate model.tflite --input in.gz --output out.gz {flags}")
    assert gzip.decompress(Path("out.gz").read_bytes()).decode() == translations

    listed = rows(command("translate model.tflite --n-best 2", as_text(list(pinned)[:1])))
    assert [number for number, _, _ in listed] == ["1", "1"]
    assert float(listed[0][1]) > float(listed[1][1]) and listed[0][2] in pinned.values()

    Path("terms.csv").write_text("de,en\nVierbeiner,dog\n")
    glossary = "--glossary terms.csv --languages en de"
    assert "Vierbeiner" in command(f"translate model.tflite {glossary}", "A dog runs.\n")


def test_translate_fills_in_po_and_xliff(pinned):
    source, translation = next(iter(pinned.items()))
    header = 'msgid ""\nmsgstr "Content-Type: text/plain; charset=UTF-8\\nLanguage: de\\n"\n'
    Path("app.po").write_text(f'{header}\nmsgid "{source}"\nmsgstr ""\n')
    command("translate model.tflite --input app.po --output de.po")
    (entry,) = polib.pofile("de.po")
    assert entry.msgstr == translation and entry.fuzzy

    Path("app.xlf").write_text(XLIFF.format(source))
    command("translate model.tflite --input app.xlf --output de.xlf --to de")
    filled = Path("de.xlf").read_text(encoding="utf-8")
    assert f">{translation}</target>" in filled and "tfnmt:needs-review" in filled


def test_evaluate(pinned):
    evaluate = "evaluate model.tflite --source pinned.en --reference pinned.de"
    assert "BLEU" in command(evaluate)
    Path("terms.csv").write_text("the,Artikel\na,Artikel\n")
    assert json.loads(command(f"{evaluate} --glossary terms.csv --json"))["term_accuracy"] > 0
    scores = json.loads(command(f"{evaluate} pinned.en --tokenize char --lowercase --json"))
    assert (scores["bleu"], scores["chrf"]) == pytest.approx((100, 100))
    assert scores["lines"] == len(pinned) and "nrefs:2" in scores["chrf_signature"]
    assert "tok:char" in scores["bleu_signature"] and "case:lc" in scores["bleu_signature"]


def test_backtranslate(pinned):
    Path("held.en").write_text(as_text(list(pinned)[:1]))
    command("backtranslate model.tflite --input pinned.en --exclude held.en --output bt.de bt.en")
    assert lines_of("bt.en") == list(pinned)[1:]
    assert lines_of("bt.de") == [f"<BT> {text}" for text in list(pinned.values())[1:]]


def test_the_python_api(pinned):
    sources, translations = list(pinned), list(pinned.values())
    translator = tfnmt.Translator("model.tflite", beam=4, threads=1, batch_size=2)
    assert translator.translate(sources) == translations
    with open("pinned.en", encoding="utf-8", newline="\n") as lines:
        assert list(translator.stream(lines)) == translations
    (text, score), (_, lower) = translator.n_best(sources[:1], 2)[0]
    assert text == translations[0] and lower < score < 0
    assert list(translator.stream_n_best(sources, 2, live=False)) == translator.n_best(sources, 2)

    Path("terms.csv").write_text("dog,Vierbeiner\n")
    for glossary in ("terms.csv", {"dog": ["Vierbeiner"], "hot dog": "Hotdog"}):
        assert "Vierbeiner" in translator.translate(["A dog runs."], glossary=glossary)[0]
    with pytest.raises(TypeError):
        translator.translate("A dog runs.")
    with pytest.raises(tfnmt.UserError):
        tfnmt.Translator("absent.tflite")


@pytest.mark.slow
def test_the_tools_for_runs(released, pinned):
    released("transformer", "gnmt", "multilingual_words")
    sources, files = as_text(pinned), "--source pinned.en --reference pinned.de"
    assert len(rows(command("translate transformer gnmt", sources))) == len(pinned)
    sample = "--sample --temperature 0.8 --top-k 10 --seed 1"
    sampler = tfnmt.Translator(["transformer"], sampling=tfnmt.Sampling(0.8, 10, 1))
    sampled = command(f"translate transformer {sample}", sources)
    assert sampled == as_text(sampler.translate(list(pinned))) != as_text(pinned.values())
    command("backtranslate transformer --sample --input pinned.en --output bt.de bt.en")
    assert len(lines_of("bt.de")) == len(pinned)

    aligned = rows(command("translate transformer --alignments", sources))
    assert [text for text, _ in aligned] == list(pinned.values())
    scored = rows(command("score transformer --source pinned.en --target pinned.de --alignments"))
    for (_, links), (total, mean, scored_links) in zip(aligned, scored, strict=True):
        assert float(total) < float(mean) < 0
        assert re.fullmatch(r"\d+-\d+( \d+-\d+)*", links) and scored_links == links

    compared = json.loads(command(f"evaluate transformer gnmt {files} --report out.html --json"))
    assert compared["models"][0]["bleu"] == pytest.approx(100)
    assert "<svg" in Path("out.html").read_text(encoding="utf-8")
    assert json.loads(command(f"evaluate transformer gnmt {files} --ensemble --json"))["chrf"] > 0
    source, (text, _) = next(iter(expected("multilingual_words")["translations"].items()))
    assert command("translate multilingual_words --to de", f"{source}\n") == f"{text}\n"


def test_prepare_keeps_the_pairs_that_the_release_kept(released):
    released("gnmt")
    command("prepare --train train.en train.de --dev dev.en dev.de --vocabulary-size 450 --out new")
    for name in ("pairs_read", "pairs_kept"):
        assert report("new")[name] == report("gnmt/data")[name]
    assert lines_of("new/dev.target.txt") == lines_of("gnmt/data/dev.target.txt")


@pytest.mark.slow
@pytest.mark.parametrize(
    "flags",
    [
        "--drop-misaligned --misaligned-caught 0.9 --no-placeholders --max-length 100 "
        "--max-ratio 2.5 --held-out-pairs 10 --seed 3 --encoding utf-8 --dictionary-size 5",
        "--separate-vocabularies --vocabulary-kind unigram --terms terms.txt",
        "--source-kind characters --target-kind mixed",
        "--vocabulary gnmt --new-pieces 20 "
        "-- --direct_num_workers=2 --direct_running_mode=multi_processing",
    ],
)
def test_prepare(flags, released):
    released("gnmt")
    Path("terms.txt").write_text("dog\nold teacher\n")
    command(f"prepare --train train.en train.de --out data {flags}")
    counts = report("data")
    assert counts["pairs_read"] == 600 == counts["pairs_kept"] + sum(counts["dropped"].values())
    assert counts["pairs_kept"] > 400


def test_align(released):
    flags = "--method intersection --split spaces --iterations 3"
    command(f"align --train train.en train.de --out aligned {flags}")
    for name in ("alignments", "scores", "tokens.source", "tokens.target"):
        assert len(lines_of(f"aligned/{name}.txt")) == 600
    header, *entries = rows(Path("aligned/lexicon.tsv").read_text(encoding="utf-8-sig"))
    assert header == ["source", "target", "target_given_source", "source_given_target", "links"]
    assert next(target for source, target, *_ in entries if source == "cat") == "katze"


@pytest.mark.slow
@pytest.mark.parametrize("text", ["--train train.en train.de --general dev.en", "--text train.en"])
def test_terms(text, released):
    command(f"terms {text} --count 5 --out terms.tsv")
    header, *terms = rows(Path("terms.tsv").read_text(encoding="utf-8-sig"))
    assert header == ["term", "translation", "score", "occurrences", "sentences"]
    assert len(terms) == 5
