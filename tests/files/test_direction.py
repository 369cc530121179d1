"""No corpus and no glossary is read the wrong way round."""

import pytest

from tests.support.reading import corpus, pairs_and_counts, saved_text, tmx
from tfnmt.errors import UserError
from tfnmt.files.catalogue import LocalFiles
from tfnmt.files.direction import in_one_direction
from tfnmt.runtime.translation import Translation
from tfnmt.runtime.translator import Translator

FILES = {
    "en-de.tmx": tmx({"en-US": "dog", "de-DE": "Hund"}),
    "de-en.tmx": tmx({"de": "Hund", "en": "dog"}),
    "en-fr.tmx": tmx({"en": "dog", "fr": "chien"}),
    "de-en.csv": "German,English\nHund,dog",
    "de-any.csv": "German,Translation\nHund,dog",
    "three.csv": "fr,de,en\nchien,Hund,dog",
    "bare.csv": "dog,Hund",
    "text.en": "dog",
    "text.de": "Hund",
}


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in FILES.items():
        saved_text(tmp_path / name, text)


def directed(train, dev, inherited=()):
    train, dev = ([corpus(*names.split()) for names in part] for part in (train, dev))
    train, dev, target = in_one_direction(train, dev, None, LocalFiles(), inherited)
    return {pair for files in train + dev for pair in pairs_and_counts(files)[0]}, target


@pytest.mark.parametrize(
    ("train", "dev", "target"),
    [
        (["en-de.tmx"], ["de-en.tmx"], "de-de"),
        (["en-de.tmx", "de-en.csv", "bare.csv"], ["three.csv", "de-any.csv"], "de"),
        (["en-de.tmx de-en.tmx"], ["text.en text.de"], "de"),
        (["de-en.tmx", "text.en text.de"], [], "de"),
        (["text.en text.de"], ["de-en.tmx"], None),
    ],
)
def test_all_corpora_go_one_way_and_declare_their_target(train, dev, target):
    assert directed(train, dev) == ({("dog", "Hund")}, target)


@pytest.mark.parametrize(
    ("train", "dev", "inherited"),
    [
        (["en-de.tmx"], ["en-fr.tmx"], ()),
        (["en-de.tmx", "en-fr.tmx"], [], ()),
        (["en-de.tmx"], ["text.de text.en"], ()),
        (["text.en text.de"], ["text.de text.en"], ()),
        (["de-en.tmx"], [], ("de",)),
    ],
)
def test_corpora_that_cannot_go_one_way_are_refused(train, dev, inherited):
    with pytest.raises(UserError, match="--languages"):
        directed(train, dev, inherited)


def test_a_kept_vocabulary_gains_no_second_name_for_its_language():
    assert directed(["en-de.tmx"], [], ("de",))[1] == "de"


class ShowsGlossary:
    default_beam = default_batch_size = 1
    takes_glossary = True

    def __init__(self, *languages):
        self.languages = languages

    def translate(self, lines, request, parallel_map):
        return [[Translation(request.glossary.forms, 0)] for _ in lines]


@pytest.mark.parametrize("name", ["en-de.tmx", "de-en.csv", "de-any.csv", "bare.csv"])
def test_a_glossary_is_read_into_the_model_s_language(name):
    translator = Translator(ShowsGlossary("de"), glossary=name)
    assert translator.translate(["A dog."]) == [{"dog": ["Hund"]}]


def test_one_glossary_serves_both_directions_of_a_model():
    translator = Translator(ShowsGlossary("de", "en"), glossary="de-en.csv")
    assert translator.translate(["x"], to="de") == [{"dog": ["Hund"]}]
    assert translator.translate(["x"], to="en") == [{"hund": ["dog"]}]


def test_a_glossary_for_another_language_is_refused():
    with pytest.raises(UserError, match="holds en, fr, but the model translates into de"):
        Translator(ShowsGlossary("de"), glossary="en-fr.tmx")


def test_a_model_without_a_language_warns_of_a_glossary_that_looks_reversed(caplog):
    Translator(ShowsGlossary(), glossary="de-en.csv").translate(["Ein Hund.", "A dog."])
    assert not caplog.text
    Translator(ShowsGlossary(), glossary="de-en.csv").translate(["A dog."] * 50)
    assert caplog.text.count("--languages en de") == 1
