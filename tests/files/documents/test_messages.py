import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.documents import shouted
from tfnmt.files.documents.messages import translate_messages


def translated(text, function=shouted, others=()):
    asked = []

    def translate(lines):
        asked.extend(lines)
        return list(map(function, lines))

    return translate_messages([text, *others], translate)[0], asked


@pytest.mark.parametrize(
    ("text", "plain", "translation", "expected"),
    [
        ("A black _dog", "A black dog", "Ein schwarzer Hund.", "Ein schwarzer Hun_d"),
        ("E&xit", "Exit", "Beenden.", "&Beenden"),
        ("Pre_ferences", "Preferences", "_Einstellungen", "_Einstellungen"),
        ("Save _As…", "Save As…", "Speichern als.", "Speichern _als…"),
        ("&Open...", "Open...", "打开(&O)。", "打开(&O)..."),
        ("_Open", "Open", "Открыть", "_Открыть"),
        ("&Cats && dogs", "Cats & dogs", "Katzen & Hunde", "&Katzen && Hunde"),
        ("_Find {f0}", "Find {f0}", "{f0} <b>suchen</b>", "{f0} <b>_suchen</b>"),
    ],
)
def test_an_accelerator_is_taken_out_and_one_is_put_back(text, plain, translation, expected):
    assert translated(text, lambda _: translation) == (expected, [plain])


@pytest.mark.parametrize(
    "text",
    [
        *("Set file_name", "AT&T", "Cats & dogs", "Tom &amp; Jerry", "An _odd_ word", "LC_ALL"),
        *("Call _exit()", "See http://a.b/?x=1&y", "Read my_file.txt", "Hi %(user_name)s"),
    ],
)
def test_other_underscores_and_ampersands_are_text(text):
    assert translated(text, str) == (text, [text])


def test_a_marker_inside_a_small_word_counts_if_the_catalogue_has_that_word():
    assert translated("New la_yer", others=["Delete layer"])[0] == "NEW LA_YER"
    assert translated("Set user_name", others=["Set username"])[1][0] == "Set user_name"


@pytest.mark.parametrize(
    ("text", "translation", "expected"),
    [
        ("Save file", "Datei speichern.", "Datei speichern"),
        ("Name:", "Name.", "Name:"),
        ("Name: ", "Nom\xa0:", "Nom\xa0: "),
        ("Sure?", "Sicher.", "Sicher?"),
        ("Sure?", "确定？", "确定？"),
        ("Done.", "Fertig", "Fertig."),
        ("Done.", "ہو گیا۔", "ہو گیا۔"),
        ("<b>Save</b>", "<b>Speichern.</b>", "<b>Speichern</b>"),
        ("(none)", "(keine).", "(keine)"),
        ('Say "hi".', "Sag „hallo“", "Sag „hallo“."),
        ("&lt;a&gt; here", "hier &lt;a&gt;", "hier &lt;a&gt;"),
        ("<g1>It runs. </g1>", "<g1>Er rennt.</g1>", "<g1>Er rennt. </g1>"),
    ],
)
def test_a_translation_closes_as_its_source_does(text, translation, expected):
    assert translated(text, lambda _: translation)[0] == expected


@pytest.mark.parametrize(
    ("text", "sentences"),
    [
        ("A man is sitting on a\nbench.\n", ["A man is sitting on a bench."]),
        (
            "  -q   print no\n       output\n  -v   say more",
            ["-q   print no output", "-v   say more"],
        ),
        ("It rains.\nwe stay\n\nbye", ["It rains.", "we stay", "bye"]),
        ("  --all=WHAT\n      show all", ["--all=WHAT", "show all"]),
        ("  -n   keep it\n  then go on", ["-n   keep it", "then go on"]),
        ("red\ngreen\nblue", ["red", "green", "blue"]),
        ("file name: a\nfile size: b", ["file name: a", "file size: b"]),
        ("Open file\nClose window", ["Open file", "Close window"]),
    ],
)
def test_a_wrapped_sentence_is_translated_whole_and_wrapped_again(text, sentences):
    result, asked = translated(text)
    assert asked == sentences
    assert result.split() == text.upper().split()
    assert [len(line) - len(line.lstrip()) for line in result.split("\n")] == [
        len(line) - len(line.lstrip()) for line in text.split("\n")
    ]


@pytest.mark.parametrize(
    "text", ["{n, plural,\n  one {A dog.}\n  other {Dogs.}\n}", 'See <a\nHREF="x">this</a>']
)
def test_no_icu_message_or_tag_is_cut_at_a_line_end(text):
    assert translated(text, str) == (text, [text])


def test_a_longer_translation_still_fits_a_terminal():
    result, _ = translated("word " * 14 + "word\nand more", lambda _: "Wort " * 50)
    assert result.split() == ["Wort"] * 50
    assert max(map(len, result.split("\n"))) <= 79


@settings(max_examples=300, derandomize=True, deadline=None)
@given(
    st.lists(st.sampled_from([*'  \n\n\t\r.,:"(){}行%-', "a", "dog", "<b>", "</b>"])).map("".join)
)
def test_a_translator_that_copies_changes_only_where_lines_end(text):
    result, _ = translated(text, str)
    assert "".join(result.split()) == "".join(text.split())
    assert [result[:1].isspace(), result[-1:].isspace()] == [
        text[:1].isspace(),
        text[-1:].isspace(),
    ]
