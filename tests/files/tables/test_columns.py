"""Which columns of a table are its sides."""

import json
import os

import openpyxl
import pytest

from tests.support.reading import corpus, pairs_and_counts, saved_text
from tfnmt.errors import UserError
from tfnmt.files.term_lists import read_dictionary, read_glossary

DOG = [("dog", "Hund")]


@pytest.fixture
def read(tmp_path):
    def read(text, name="t.csv", **choice):
        return pairs_and_counts(corpus(saved_text(tmp_path / name, text), **choice))

    return read


@pytest.mark.parametrize(
    "table",
    [
        "key,English text,German text\nk_dog,dog,Hund",
        "id,eng,deu\nk_dog,dog,Hund",
        "id,eng_Latn,ger\nk_dog,dog,Hund",
        "german_sentence,english_sentence\nHund,dog",
        "Source (de),Target (en)\nHund,dog",
        "English term,Part of speech,German term\ndog,noun,Hund",
        "textEn,English notes,text_de,German definition\ndog,a pet,Hund,ein Tier",
        "Deutsch,Germany,Englisch\nHund,common,dog",
        "English (United States),cat,German [de-DE]\ndog,animals,Hund",
        "id,text,German,words\nk_dog,dog,Hund,1",
        "Source language,Target language\ndog,Hund",
        "note,From,To\na pet,dog,Hund",
    ],
)
def test_named_columns_are_the_sides(read, table):
    assert read(table, languages=("en", "de")) == (DOG, {})


def test_the_source_is_first_wherever_its_column_stands(read):
    assert read("Target (de),Source (en)\nHund,dog")[0] == DOG


@pytest.mark.parametrize(
    ("table", "columns"),
    [
        ("key,left,right\nk_dog,dog,Hund", ("Left", "right")),
        ("id,label,German\nk_dog,dog,Hund", ("label", "German")),
        ("term,translation,source\ndog,Hund,a book", ("term", "translation")),
        ("English,German,German text\ndog,Hund,Köter", ("1", "2")),
        ("Hund,noun,dog", ("3", "1")),
    ],
)
def test_unclear_columns_are_listed_and_can_be_chosen(read, tmp_path, table, columns):
    first = table.partition(",")[0]
    with pytest.raises(UserError, match=f"columns are 1 '{first}', 2 .*--columns"):
        read(table)
    assert read(table, columns=columns) == (DOG, {})
    assert read_glossary(tmp_path / "t.csv", columns=columns).forms == {"dog": ["Hund"]}
    with pytest.raises(UserError, match="has no columns '1' and '9'"):
        read(table, columns=("1", "9"))


def test_the_keys_of_json_lines_are_listed_and_can_be_chosen(read):
    line = json.dumps({"id": "k", "question": "dog", "answer": "Hund"})
    with pytest.raises(UserError, match="keys are id, question, answer"):
        read(line, "t.jsonl")
    assert read(line, "t.jsonl", columns=("question", "answer")) == (DOG, {})


@pytest.mark.parametrize(
    "table",
    [
        "Yes\tOui\nFrom\tDe\nOpen\tOuvrir",
        "From\tDe\nSource\tSource\nEnglish\tAnglais",
        "dog\tWauwau\nit\tes",
        "dog\tWauwau\n\nit\tes\n\nin\tim",
        "German\tDeutsch\ncat\tKatze",
        "cat\tchat\nin\ten",
    ],
)
def test_no_row_of_words_is_taken_for_a_header(read, table):
    rows = [tuple(row.split("\t")) for row in table.splitlines() if row]
    assert read(table) == read(table.replace("\t", ",")) == (rows, {})


def test_a_word_list_keeps_the_words_above_one_that_could_be_a_heading(tmp_path):
    path = saved_text(tmp_path / "terms.txt", "dog\nsource\nfox\n")
    assert read_dictionary(path) == ("dog", "fox", "source")


def test_every_row_is_read_or_counted(read):
    assert read("My phrases\nen,de\ndog,Hund\nfox\ncat,\n") == (
        DOG,
        {"not_in_table": 1, "short_row": 1, "untranslated": 1},
    )


def test_a_workbook_is_a_corpus_and_a_glossary(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    for title, rows in {"a": [["No", "en", "de"], [1, *DOG[0]], [], [2, "fox"]]}.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(tmp_path / "t.xlsx")
    counts = {"not_in_table": 1, "untranslated": 1}
    assert pairs_and_counts(corpus(tmp_path / "t.xlsx")) == (DOG, counts)
    assert read_glossary(tmp_path / "t.xlsx").forms == {"dog": ["Hund"]}
    (tmp_path / "cut.xlsx").write_bytes((tmp_path / "t.xlsx").read_bytes()[:900])
    with pytest.raises(UserError, match=r"cut\.xlsx is damaged"):
        read_glossary(tmp_path / "cut.xlsx")


@pytest.mark.parametrize(
    "content",
    [
        "dog;Hund\n",
        '{"en": "dog", "de": "Hund"}\n',
        '<martif><termEntry><langSet xml:lang="en"><tig><term>dog</term></tig></langSet>'
        '<langSet xml:lang="de"><tig><term>Hund</term></tig></langSet></termEntry></martif>',
    ],
)
def test_a_glossary_may_come_from_a_pipe(content):
    reading, writing = os.pipe()
    os.write(writing, content.encode())
    os.close(writing)
    assert read_glossary(f"/dev/fd/{reading}").forms == {"dog": ["Hund"]}
    os.close(reading)


@pytest.mark.parametrize("table", ["key,German\nk_dog,Hund", "ID,Translation\nk_dog,Hund"])
def test_keys_are_not_taken_for_sources_for_want_of_another_column(read, table):
    with pytest.raises(UserError, match="names only one side"):
        read(table)


def test_a_quoted_cell_of_a_tsv_file_may_hold_a_tab(read):
    assert read('dog\tHund\n"a\tb"\tc\n') == ([*DOG, ("a\tb", "c")], {})


@pytest.mark.parametrize(
    "text", ["A dog, a fox.\t\nYes, sir.\t\n", '<?xml version="1.0"?>\n<a>x,y</a>\n<a>z,w</a>']
)
def test_commas_in_text_do_not_make_it_a_table(read, text):
    with pytest.raises(UserError, match=r"only one column|is XML"):
        read(text, "t.txt")
