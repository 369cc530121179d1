"""The commands among a user's own files, in oddly named folders, and under Windows's rules."""

import shutil
import subprocess
import sys

import pytest

from tests.support.corpora import generated_pairs, write_pairs
from tests.support.processes import CHECKOUT
from tfnmt import Translator
from tfnmt.commands.main import main

PAIRS = generated_pairs(6)
# No POSIX modules; a folder cannot be opened; only a file open for writing can be flushed; and an
# open file can be neither renamed nor deleted.
AS_ON_WINDOWS = """
import fcntl, os, sys, psutil
import tfnmt.runtime.backends.tflite_model  # the libraries, which have their own builds there

def refused_if(is_refused, function):
    def call(*arguments):
        if is_refused(*arguments):
            raise PermissionError(13, "Access is denied")
        return function(*arguments)
    return call

def is_open(path, *_):
    return str(path) in {file.path for file in psutil.Process().open_files()}

def is_read_only(descriptor):
    return fcntl.fcntl(descriptor, fcntl.F_GETFL) & os.O_ACCMODE == os.O_RDONLY

os.open = refused_if(lambda path, *_: os.path.isdir(path), os.open)
os.fsync = refused_if(is_read_only, os.fsync)
os.replace, os.unlink = refused_if(is_open, os.replace), refused_if(is_open, os.unlink)
del os.sched_getaffinity
for name in [name for name in sys.modules if name.startswith("tfnmt")]:
    del sys.modules[name]
sys.modules.update(dict.fromkeys(["fcntl", "resource", "pwd", "termios", "tensorflow"]))

import tfnmt.atomic, types
from tfnmt.commands.main import main
tfnmt.atomic.sys = types.SimpleNamespace(platform="win32")
with tfnmt.atomic.writing_file(sys.argv[-1] + ".running") as running:
    assert main(sys.argv[1:]) == 0 and running.exists()
"""


def status(*words):
    return main(list(map(str, words)))


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_back_translation_replaces_only_its_own_files(model_paths, tmp_path, capsys):
    real = write_pairs(tmp_path, "real", PAIRS)
    (few, _), (others, _) = (write_pairs(tmp_path, f"{n}", PAIRS[n : n + 3]) for n in (0, 3))
    made = tmp_path / "bt.src", tmp_path / "bt.tgt"

    def backtranslate(text, *output):
        return status("backtranslate", model_paths["tflite"], "--input", text, "--output", *output)

    assert backtranslate(few, *made) == backtranslate(few, *made) == 0
    before = contents(tmp_path)
    for output in (real, (real[0], tmp_path / "new"), (tmp_path / "new", real[0])):
        assert backtranslate(few, *output) == 1
    assert backtranslate(few, made[0], real[1]) == backtranslate(others, *made) == 1
    assert capsys.readouterr().err.count("will not replace") == 5
    assert contents(tmp_path) == before
    assert backtranslate(real[0], *made) == 0  # the same text, and more
    assert [len(path.read_text().splitlines()) for path in made] == [6, 6]


@pytest.mark.parametrize("command", ["evaluate", "score"])
def test_a_report_or_scores_replace_only_an_earlier_one(model_paths, tmp_path, capsys, command):
    source, target = write_pairs(tmp_path, "test", PAIRS)
    words = {
        "evaluate": [model_paths["tflite"], "--source", source, "--reference", target, "--report"],
        "score": [model_paths["run"], "--source", source, "--target", target, "--output"],
    }[command]
    out = tmp_path / "out"
    assert status(command, *words, out) == status(command, *words, out) == 0
    for content in (b"<!doctype html>\n<title>Mine</title>", b"1.5\t2.5\n", b"\x89PNG\xff"):
        out.write_bytes(content)
        assert status(command, *words, out) == 1
        assert "will not replace" in capsys.readouterr().err and out.read_bytes() == content


@pytest.mark.parametrize("name", ["my [v2] mödels", "a\\b*?"])
def test_a_saved_model_opens_in_a_folder_whose_name_is_a_pattern(model_paths, tmp_path, name):
    copy = shutil.copytree(model_paths["savedmodel"], tmp_path / name)
    texts = [source for source, _ in PAIRS]
    assert Translator(copy).translate(texts) == Translator(model_paths["run"]).translate(texts)


def test_translate_writes_a_file_under_the_rules_of_windows(model_paths, tmp_path):
    source, out = write_pairs(tmp_path, "text", PAIRS)
    (tmp_path / ".killed.partial-0123abcd").touch(), (tmp_path / ".killed.lock-0123abcd").touch()
    words = ["translate", model_paths["tflite"], "--input", source, "--output", out]
    subprocess.run([sys.executable, "-c", AS_ON_WINDOWS, *words], cwd=CHECKOUT, check=True)
    expected = Translator(model_paths["tflite"]).translate([source for source, _ in PAIRS])
    assert (tmp_path / "text.tgt").read_text().splitlines() == expected
    assert not list(tmp_path.glob(".*"))
