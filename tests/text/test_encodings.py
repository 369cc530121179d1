"""--encoding mends the file that needs it, and leaves the others alone."""

import argparse
import io
import re
import shlex

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.reading import corpus, pairs_and_counts, saved_text, tmx
from tfnmt.commands.encoding_option import add_encoding_option
from tfnmt.errors import UserError
from tfnmt.files.term_lists import read_glossary
from tfnmt.text.lines import read_lines, stream_lines


def option(*words):
    parser = argparse.ArgumentParser()
    add_encoding_option(parser)
    return parser.parse_args(words).encoding


def test_following_the_advice_damages_no_other_file(tmp_path):
    source = saved_text(tmp_path / "text.fr", "rayé\n")
    files = corpus(source, saved_text(tmp_path / "my text.de", "schön\n", "latin-1"))
    with pytest.raises(UserError) as refusal:
        pairs_and_counts(files)
    advice = shlex.split(re.search("--encoding [^,]*", str(refusal.value))[0])
    for encoding in option(*advice), option("--encoding", "latin-1"):
        assert pairs_and_counts(files, encoding)[0] == [("rayé", "schön")]
        glossary = saved_text(tmp_path / "g.csv", "striped,rayé")
        assert read_glossary(glossary, encoding=encoding).forms == {"striped": ["rayé"]}


def test_each_file_may_have_its_own(tmp_path):
    chinese = saved_text(tmp_path / "text.zh", "联通\n", "gb18030")
    russian = saved_text(tmp_path / "text.ru", "связь\n", "koi8-r")
    encoding = option("--encoding", f"gb18030:{chinese}", "--encoding", "koi8-r")
    assert pairs_and_counts(corpus(chinese, russian), encoding)[0] == [("联通", "связь")]


@settings(derandomize=True, deadline=None, max_examples=80)
@given(
    sample=st.sampled_from(
        [("latin-1", "rayé"), ("gb18030", "他说"), ("utf-16le", "rayé"), ("iso-2022-jp", "犬")]
    ),
    as_utf8=st.booleans(),
    padding=st.sampled_from([0, 1, *range(65_528, 65_538)]),
    end=st.sampled_from(["", "\n"]),
)
def test_the_general_encoding_is_for_files_that_are_not_utf_8(sample, as_utf8, padding, end):
    name, word = sample
    text = "a" * (padding if name != "iso-2022-jp" else 0) + "\n" + word + end
    stream = io.BytesIO(text.encode("utf-8" if as_utf8 else name))
    assert list(stream_lines(stream, "text", option("--encoding", name))) == text.splitlines()


@pytest.mark.parametrize("words", [(), ("--encoding", "latin-1")])
def test_one_bad_line_in_a_utf_8_file_gets_no_advice_that_would_damage_the_rest(tmp_path, words):
    (tmp_path / "text").write_bytes(b"caf\xe9\n" + "rayé\nété\n".encode())
    with pytest.raises(UserError, match=r"line 1: .*mend that line$"):
        list(read_lines(tmp_path / "text", option(*words)))


@pytest.mark.parametrize("unit", [[], [{"en": "&#x1E;", "fr": "x"}]])
def test_an_xml_declaration_wins(tmp_path, unit):
    text = tmx({"en": "striped", "fr": "rayé"}, *unit).replace("?>", ' encoding="UTF-8"?>')
    path = saved_text(tmp_path / "m.tmx", text)
    encoding = option("--encoding", f"latin-1:{path}")
    assert pairs_and_counts(corpus(path), encoding)[0] == [("striped", "rayé")]


@pytest.mark.parametrize("value", ["klingon", "latin-1:missing.txt"])
def test_a_mistake_in_the_option_is_refused(value, capsys):
    with pytest.raises(SystemExit):
        option("--encoding", value)
    assert value.split(":")[-1] in capsys.readouterr().err


def test_xml_that_declares_nothing_takes_the_named_encoding(tmp_path):
    path = saved_text(tmp_path / "m.tmx", tmx({"en": "striped", "fr": "rayé"}), "latin-1")
    encoding = option("--encoding", "latin-1")
    assert pairs_and_counts(corpus(path), encoding)[0] == [("striped", "rayé")]
