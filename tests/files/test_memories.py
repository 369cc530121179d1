"""Several files, several codes and broken units: every entry is read or counted."""

import gzip

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.reading import corpus, pairs_and_counts, saved_text, tmx
from tfnmt.errors import UserError
from tfnmt.files.term_lists import read_glossary

DOG, CAT = {"en": "dog", "de": "Hund"}, {"en-US": "cat", "de-DE": "Katze"}
BOTH = [("cat", "Katze"), ("dog", "Hund")]


@pytest.mark.parametrize("languages", [None, ("en", "de"), ("eng", "deu"), ("en-US", "de-DE")])
def test_files_that_spell_their_languages_differently_are_all_read(tmp_path, languages):
    paths = saved_text(tmp_path / "a.tmx", tmx(CAT)), saved_text(tmp_path / "b.tmx", tmx(DOG))
    assert pairs_and_counts(corpus(*paths, languages=languages)) == (BOTH, {})
    assert pairs_and_counts(corpus(tmp_path, languages=languages)) == (BOTH, {})


def test_units_in_other_languages_are_counted(tmp_path):
    saved_text(tmp_path / "a.tmx", tmx(CAT, DOG, {"en": "fox", "fr": "renard"}, {"en": "owl"}))
    saved_text(tmp_path / "b.tmx", tmx({"en": "fox", "it": "volpe"}))
    counts = {"other_languages": 2, "untranslated": 1}
    assert pairs_and_counts(corpus(tmp_path, languages=("en", "de"))) == (BOTH, counts)


@pytest.mark.parametrize(
    "other", [tmx({"en": "fox", "fr": "renard"}), tmx({"en": "fox", "de": " "}), "<tmx/>"]
)
def test_a_named_file_that_gives_no_pair_is_an_error(tmp_path, other):
    paths = saved_text(tmp_path / "a.tmx", tmx(DOG)), saved_text(tmp_path / "b.tmx", other)
    with pytest.raises(UserError, match=r"^\S*b\.tmx "):
        pairs_and_counts(corpus(*paths, languages=("en", "de")))


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    faults=st.lists(st.sampled_from(["", "&#x1E;", "\x0b", "R&D", "a < b", "<b>", "&nbsp;"])),
    encoding=st.sampled_from(["utf-8", "utf-16"]),
    compress=st.sampled_from([bytes, gzip.compress]),
    doctype=st.sampled_from(["", '<!DOCTYPE tmx SYSTEM "tmx14.dtd">']),
)
def test_a_broken_unit_costs_only_itself(tmp_path_factory, faults, encoding, compress, doctype):
    faults = [*faults[:3], "", *faults[3:]]
    units = [{"de": f"schön {n}{fault}", "en": f"a &amp; {n}"} for n, fault in enumerate(faults)]
    text = tmx(*units, source="en").replace("<tmx ", f"{doctype}<tmx ")
    text = text.replace("</body>", "<!-- <tu>old</tu> --></body>")
    path = tmp_path_factory.getbasetemp() / "memory.tmx"
    path.write_bytes(compress(text.encode(encoding)))
    pairs, counts = pairs_and_counts(corpus(path))
    assert pairs == [(f"a & {n}", f"schön {n}") for n, fault in enumerate(faults) if not fault]
    assert counts.get("broken", 0) == sum(counts.values()) == len(faults) - len(pairs)


def test_a_memory_that_was_cut_short_is_refused(tmp_path):
    with pytest.raises(UserError, match="not well-formed"):
        pairs_and_counts(corpus(saved_text(tmp_path / "a.tmx", tmx(DOG, DOG)[:-30])))


@pytest.mark.parametrize(
    "note",
    [
        '<termNote type="normativeAuthorization">deprecatedTerm</termNote>',
        '<termNote type="normativeAuthorization">supersededTerm</termNote>',
        "<administrativeStatus>deprecatedTerm-admn-sts</administrativeStatus>",
        '<termNote type="administrativeStatus">admittedTerm-admn-sts</termNote>'
        '<termNote type="normativeAuthorization">deprecatedTerm</termNote>',
    ],
)
def test_a_retired_term_is_left_out(tmp_path, note):
    german = f"<tig><term>Köter</term>{note}</tig><tig><term>Hund</term></tig>"
    text = (
        '<martif xml:lang="en"><termEntry><langSet xml:lang="en"><tig><term>dog</term></tig>'
        f'</langSet><langSet xml:lang="de">{german}</langSet></termEntry></martif>'
    )
    assert read_glossary(saved_text(tmp_path / "t.tbx", text)).forms == {"dog": ["Hund"]}
