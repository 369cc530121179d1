"""The page's folder, runtime and handling of text, without a browser."""

import base64
import dataclasses
import json
import random
import re
import shutil
import subprocess

import pytest

from export import litert_js
from export.destination import check_web_destination
from export.javascript_patterns import javascript_rewrite
from export.text_signature.status import Status
from export.web import MODEL_FILE, write_page
from tests.support.lexicons import ENGLISH, GERMAN, lexicon_of, random_lines
from tfnmt.errors import UserError
from tfnmt.runtime.backends.tflite_model import TfliteModel
from tfnmt.runtime.python.segments import split_line
from tfnmt.text.patterns import rewritten
from tfnmt.text.rules.line_rules import LineRules
from tfnmt.text.rules.placeholder_syntax import WRAPPED
from tfnmt.text.rules.placeholders import unwrapped

needs_node = pytest.mark.skipif(not shutil.which("node"), reason="node is not on the PATH")


@pytest.fixture
def folder(model_paths, tmp_path):
    shutil.copy(model_paths["tflite"], tmp_path / MODEL_FILE)
    write_page(tmp_path, {"core.js": b""})
    return tmp_path


@pytest.mark.parametrize("name", ["CNAME", ".git/HEAD", "page.css", "litert/core.js"])
def test_an_earlier_page_is_replaced_only_if_it_is_untouched(folder, name):
    check_web_destination(folder)
    (folder / name).parent.mkdir(exist_ok=True)
    (folder / name).write_text("the user's")
    with pytest.raises(UserError, match=f"{name} is not as tfnmt exported it"):
        check_web_destination(folder)


def test_a_missing_or_failing_npm_is_explained(tmp_path, monkeypatch):
    monkeypatch.delenv(litert_js.FOLDER_VARIABLE, raising=False)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(UserError, match=r"npm is not installed.*TFNMT_LITERT_JS"):
        litert_js.runtime_files()
    (tmp_path / "npm").write_text("#!/bin/sh\necho 'code ENOTFOUND' >&2\nexit 1\n")
    (tmp_path / "npm").chmod(0o755)
    with pytest.raises(UserError, match=r"ENOTFOUND.*TFNMT_LITERT_JS"):
        litert_js.runtime_files()


def test_only_the_published_runtime_is_taken_from_a_folder(tmp_path, monkeypatch):
    monkeypatch.setenv(litert_js.FOLDER_VARIABLE, str(tmp_path))
    with pytest.raises(UserError, match="does not exist"):
        litert_js.runtime_files()
    (tmp_path / f"litertjs-core-{litert_js.VERSION}.tgz").write_text("something else")
    with pytest.raises(UserError, match="not the published package"):
        litert_js.runtime_files()


def in_node(script, given):
    program = f"const given = JSON.parse(fs.readFileSync(0)); {script}"
    done = subprocess.run(
        ["node", "--input-type=module", "-e", f"import fs from 'node:fs'; {program}"],
        input=json.dumps(given).encode(),
        capture_output=True,
    )
    assert done.returncode == 0, done.stderr.decode()
    return json.loads(done.stdout)


@needs_node
def test_javascript_rewrites_as_python_does():
    rewrites = [
        (r"(?i:<h[1-6]>|[^c]ode)(x)", r"\1$&"),
        (r"(?m:^)a|b(?m:$)", "#"),
        (r"a(?s:.)b|c.d", "#"),
        (r"[]\'\-]\"|{a}|x{2}]", "#"),
        (r"[^\P{L}\p{Han}\p{Yi}\x41]+", "#"),
    ]
    text = '<H2>x cODEx nODEx <h2>X\na\nb\ra c\nd c\u2028d ]" -" {a} xx] 𠀀ꀀAé'
    script = """console.log(JSON.stringify(given.rewrites.map(
        ([pattern, replacement]) => given.text.replace(new RegExp(pattern, "gu"), replacement))))"""
    found = in_node(script, {"rewrites": [*map(javascript_rewrite, rewrites)], "text": text})
    assert found == [rewritten(text, [rewrite]) for rewrite in rewrites]


def page_segments(folder, lines, answers=None, language=""):
    """The model copies its input into ⟦⟧, but for `answers`, in which {} is a span."""
    script = """
      const { Translator } = await import(`data:text/javascript;base64,${given.module}`);
      const run = async (text) => {
        const spans = [], span = /\\x02(.*?)\\x03/g;
        const source = text.replace(span, (_, inside) => spans.push(inside) && "{}");
        const copy = { translation: `⟦${source.trim()}⟧`, status: 0 };
        const { translation, status } = given.answers[source] ?? copy;
        return { translation: translation.replaceAll("{}", () => spans.shift()), status };
      };
      const translator = new Translator(given.settings, run), lines = [];
      for (const line of given.lines) {
        lines.push([]);
        for await (const s of translator.translate(line, given.language)) lines.at(-1).push(s);
      }
      console.log(JSON.stringify(lines));"""
    return in_node(
        script,
        {
            "module": base64.b64encode((folder / "translator.js").read_bytes()).decode(),
            "settings": json.loads((folder / "settings.json").read_text()),
            "lines": lines,
            "answers": answers or {},
            "language": language,
        },
    )


@needs_node
def test_the_page_finds_the_sentences_that_tfnmt_does(folder):
    words = (
        'The dog|a cat|Mr. Lee|e.g.|3.|4,50|.|?|"|(|)|<p>|<B>|</B>|%s|www.a.org|🦊|狗。|\t| | | '
    )
    draw, model = random.Random(0), TfliteModel(folder / MODEL_FILE)
    lines = ["The " + "".join(draw.choices(words.split("|"), k=9)) + "." for _ in range(300)]
    rules = LineRules(model.profile)
    for line, segments in zip(lines, page_segments(folder, lines), strict=True):
        expected = [s.text for s in split_line(line, rules, model.options) if s.is_sentence]
        texts = [segment["text"] for segment in segments]
        assert [t[1:-1] for t in texts if t.startswith("⟦")] == [*map(unwrapped, expected)]
        assert re.sub(r"[⟦⟧\s]", "", "".join(texts)) == re.sub(r"\s", "", line)


@needs_node
@pytest.mark.parametrize("pairs", [ENGLISH, GERMAN])
def test_the_page_finds_the_names_that_tfnmt_does(folder, pairs, monkeypatch):
    model = TfliteModel(folder / MODEL_FILE)
    model.profile = dataclasses.replace(model.profile, lexicon=lexicon_of(pairs))
    monkeypatch.setattr("export.web.TfliteModel", lambda _: model)
    shutil.rmtree(folder / "litert")
    write_page(folder, {})
    lines = [f"The {line} runs" for line in random_lines(random.Random(0), 200) if "&" not in line]
    # Each sentence is answered only if the model reads it as it would in tfnmt.
    rules, answers = LineRules(model.profile), {}
    for segment in (s for line in lines for s in split_line(line, rules, model.options)):
        answers[" " + re.sub(WRAPPED, "{}", segment.text)] = {"translation": "✓", "status": 0}
    texts = [s["text"] for segments in page_segments(folder, lines, answers) for s in segments]
    assert "✓" in texts
    assert not [text for text in texts if "⟦" in text and "The" in text]


@needs_node
def test_a_changed_number_is_held_back_and_what_stays_in_doubt_is_marked(folder):
    def answer(translation, status):
        return {"translation": translation, "status": int(status)}

    answers = {
        ">>de<< He has 42 dogs.": answer("Er hat 24 Hunde.", Status.NUMBER_CHANGED),
        ">>de<< He has {} dogs.": answer("Er hat {} Hunde.", 0),
        ">>de<< It's {} now.": answer("Jetzt. {}", Status.SPAN_LOST),
        ">>de<< Mr. Lee runs.": answer("Herr Lee rennt.", Status.SEVERAL_SENTENCES),
        ">>de<< The dog sees {}.": answer("Der Hund sieht {}.", 0),
    }
    lines = ["He has 42 dogs. It’s %s now. Mr. Lee runs.", "THE DOG SEES %s."]
    segments, shouted = page_segments(folder, lines, answers, "de")
    assert "".join(s["text"] for s in segments) == "Er hat 42 Hunde. Jetzt. %s Herr Lee rennt."
    assert [s["text"] for s in segments if s.get("warning")] == ["Jetzt. %s"]
    assert shouted[0]["text"] == "DER HUND SIEHT %s."

    doubts = [flag for flag in Status if flag != Status.SEVERAL_SENTENCES]
    lines = [f"The dog{'s' * number}." for number in range(len(doubts))]
    answers = {f" {line}": answer("Hund", flag) for line, flag in zip(lines, doubts, strict=True)}
    assert all(segment["warning"] for (segment,) in page_segments(folder, lines, answers))
