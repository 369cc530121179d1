"""CSV, TSV and JSON Lines, as people save them."""

import csv
import gzip
import io
import json
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tfnmt.errors import UserError
from tfnmt.files.catalogue import LocalFiles
from tfnmt.files.corpus_files import CorpusFiles
from tfnmt.files.tables.spreadsheet import write_tsv
from tfnmt.files.term_lists import read_dictionary, read_glossary, read_translations

PAIRS = [("A dog, a fox.", "Ein Hund; ein Fuchs."), ('Say "hi".', "Sag „hallo“."), ("no", "nein")]


def pairs_in(path, languages=None):
    return list(CorpusFiles((str(path),), languages).pairs(None, LocalFiles(), Counter()))


def saved(path, rows, separator=",", line_end="\n", encoding="utf-8", quoting=csv.QUOTE_MINIMAL):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator=line_end, quoting=quoting).writerows(rows)
    path.write_bytes(text.getvalue().encode(encoding))
    return path


@settings(max_examples=200, deadline=None, derandomize=True)
@given(
    separator=st.sampled_from(",;\t|"),
    line_end=st.sampled_from(["\n", "\r\n", "\r"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    header=st.sampled_from(
        [None, ("en", "de"), ("EN-us", "de_DE"), ("Source", "TARGET"), ("English", "German")]
    ),
    title=st.booleans(),
    numbered=st.booleans(),
    gaps=st.booleans(),
)
def test_however_a_table_is_saved_it_gives_the_same_pairs(
    tmp_path_factory, separator, line_end, encoding, quoting, header, title, numbered, gaps
):
    rows = [[number] * numbered + list(pair) for number, pair in enumerate(PAIRS)]
    if header:
        rows = (
            [["Phrases, second draft"]] * title
            + [[]] * title
            + [["ID"] * numbered + list(header)]
            + rows
        )
    if gaps:
        rows = [[], *rows[:-1], ["", ""], [], rows[-1], []]
    path = saved(
        tmp_path_factory.getbasetemp() / "table.CSV", rows, separator, line_end, encoding, quoting
    )
    assert pairs_in(path) == pairs_in(path, ("en", "de")) == PAIRS


def test_quotes_are_text_in_a_tsv_file_that_a_program_wrote(tmp_path):
    rows = [('"Stop', '"Halt'), ('now," he said.', 'jetzt", sagte er.'), ('"Yes."', "„Ja.“")]
    (tmp_path / "raw.tsv.gz").write_bytes(
        gzip.compress("".join(f"{a}\t{b}\n" for a, b in rows).encode())
    )
    assert pairs_in(tmp_path / "raw.tsv.gz") == rows


@pytest.mark.parametrize("separator", ",\t")
def test_a_cell_may_hold_a_line_break(tmp_path, separator):
    rows = [*PAIRS, ("two\nlines", "zwei\nZeilen"), ("end", "Ende")]
    assert pairs_in(saved(tmp_path / "t.csv", rows, separator)) == rows


def test_languages_pick_the_sides_and_an_ambiguous_choice_lists_them(tmp_path):
    path = saved(
        tmp_path / "t.csv", [["en", "pt-BR", "pt-PT", "de"], ["bus", "ônibus", "autocarro", "Bus"]]
    )
    assert pairs_in(path, ("DE", "pt_br")) == [("Bus", "ônibus")]
    for languages in None, ("en", "pt"), ("en", "fr"):
        with pytest.raises(UserError, match="holds en, pt-br, pt-pt, de"):
            pairs_in(path, languages)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("en,de\na,b\nYes, sir.,Ja.\n", "row 3: it has 3 cells"),
        ("One.,Eins.\nTwo.,Zwei.\nYes, sir.,Ja.\n", "row 3: it has 3 cells"),
        ('a,b\nc,d\n"never closed,e\nf,g\n', "row 3"),
        ("just\nwords\n", "only one column"),
    ],
)
def test_an_ambiguous_table_is_refused_with_its_row(tmp_path, content, message):
    (tmp_path / "t.csv").write_text(content)
    with pytest.raises(UserError, match=message):
        pairs_in(tmp_path / "t.csv")


@pytest.mark.parametrize(
    "shape",
    [
        lambda a, b: {"en": a, "de-DE": b, "id": 7},
        lambda a, b: {"translation": {"EN": a, "DE": b}},
        lambda a, b: {"tgt": b, "src": a},
        lambda a, b: [a, b],
    ],
)
def test_json_lines_in_their_usual_shapes(tmp_path, shape):
    (tmp_path / "t.jsonl").write_text("\r\n\r\n".join(json.dumps(shape(*pair)) for pair in PAIRS))
    assert pairs_in(tmp_path / "t.jsonl", ("en", "de")) == PAIRS


@pytest.mark.parametrize("first", ['{"de": "Hund"}', '{"en": null, "de": "Hund"}'])
def test_a_first_entry_without_its_source_does_not_swap_the_sides(tmp_path, first):
    (tmp_path / "t.jsonl").write_text(first + '\n{"en": "cat", "de": "Katze"}')
    assert pairs_in(tmp_path / "t.jsonl")[-1] == ("cat", "Katze")


@pytest.mark.parametrize("line", ["{", "7", "[" * 100_000])
def test_a_bad_json_line_is_named(tmp_path, line):
    (tmp_path / "t.jsonl").write_text(f'["a", "b"]\n{line}\n')
    with pytest.raises(UserError, match="line 2"):
        pairs_in(tmp_path / "t.jsonl")


def test_a_glossary_has_alternatives_and_notes_and_its_conflicts_are_named(tmp_path, caplog):
    rows = [
        ["Note", "Term", "Translation", "Alternative"],
        ["", "dog", "Hund | Hunde", "Köter"],
        [],
        ["a river's", "Bank", "Ufer"],
        ["not done", "fox", ""],
        ["for money", "bank", "Bank"],
    ]
    glossary = read_glossary(saved(tmp_path / "g.csv", rows, ";"))
    assert glossary.forms == {"dog": ["Hund", "Hunde", "Köter"], "bank": ["Ufer", "Bank"]}
    assert "'Ufer' in row 4 and 'Bank' in row 6" in caplog.text


def test_what_we_write_stays_text_in_a_spreadsheet_and_reads_back_the_same(tmp_path):
    terms = ["=1+1", "-v", "@home", "007", "true", "'tis", "plain", 'a "b"']
    write_tsv(tmp_path / "t.tsv", ["term", "translation", "score"], [(t, t, 0.5) for t in terms])
    with open(tmp_path / "t.tsv", encoding="utf-8-sig") as file:
        cells = [row[0] for row in csv.reader(file, delimiter="\t")]
    assert cells[1:] == [f"'{term}" for term in terms[:6]] + terms[6:]
    assert list(read_glossary(tmp_path / "t.tsv").forms.values()) == [[term] for term in terms]
    assert "= 1 + 1" in read_dictionary(tmp_path / "t.tsv")


@pytest.mark.parametrize(
    "content",
    ["Dog\n\nhot dog\n", "My terms\nterm\tscore\ndog\t2\nHot dog\t1\n", "dog;Hund\nhot dog;Hotdog"],
)
def test_a_dictionary_is_a_list_or_a_table_s_first_column(tmp_path, content):
    (tmp_path / "terms.txt").write_text(content)
    assert read_dictionary(tmp_path / "terms.txt") == ("dog", "hot dog")
    assert list(read_translations(tmp_path / "terms.txt")) == ["dog", "hot dog"]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("dog\nfox\n", ["", ""]),
        ("term\ttranslation\tscore\nFox\t\t2\ndog\tHund|Hunde\t1\ndog\tKöter\t1\n", ["Hund", ""]),
        ("dog\t3.5\nfox\t2.5\n", ["", ""]),
    ],
)
def test_a_dictionary_s_term_has_its_first_translation_or_none(tmp_path, content, expected):
    (tmp_path / "terms.tsv").write_text(content, encoding="utf-8")
    found = read_translations(tmp_path / "terms.tsv")
    assert list(found.items()) == list(zip(["dog", "fox"], expected, strict=True))
