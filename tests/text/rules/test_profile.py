"""What the text rules learn from a corpus."""

import dataclasses
import json

from tfnmt.runtime.python.segments import split_line
from tfnmt.search.options import SearchOptions
from tfnmt.text.normalize import normalize
from tfnmt.text.rules.line_rules import LineRules
from tfnmt.text.rules.numbers import has_numbers_of
from tfnmt.text.rules.placeholders import hold_back, unwrapped
from tfnmt.text.rules.profile import CorpusProfile
from tfnmt.text.tokenizers.learn_wordpieces import learn_wordpieces

FILLER = [(f"dog {'a' * (n % 60)} {'b' * (n // 60)}", "Hund\u00a0„x“ Собака") for n in range(3000)]


def read(profile, line):
    """What a model gets of a line of one sentence, and what is held back."""
    (sentence,) = split_line(line, LineRules(profile), SearchOptions())
    marked, held = hold_back(sentence.text)
    return normalize(marked), list(map(unwrapped, held))


def test_only_what_the_sources_often_had_is_known():
    profile = CorpusProfile.of_pairs([*FILLER, ("a stray Ж ¤", "x"), *[("5 € net", "x")] * 5])
    assert (profile.scripts, profile.characters) == (("Latin",), "€")
    assert read(profile, "a Жук costs €5 or ¤6")[1] == ["Жук", "¤"]


def test_joiners_and_spaces_that_the_sources_spell_with_stay():
    persian, french = "می\u200cخواهم", "Oui\u00a0!"
    knowing = CorpusProfile.of_pairs([(persian, "x"), (french, "x")])
    assert [read(knowing, line)[0] for line in (persian, french)] == [persian, french]
    assert read(knowing, "un\u00a0chien")[0] == "un chien"
    assert read(CorpusProfile.of_pairs(FILLER), "do\u200cg\u00a0!")[0] == "dog !"


def test_words_that_spell_numbers_need_five_pairs():
    months = [(f"in October {'c' * n}", "在10月") for n in range(5)]
    secrets = [(f"Zbigniewski {'c' * n} dog", "4111") for n in range(4)]
    words = CorpusProfile.of_pairs([*FILLER, *months, *secrets]).number_words
    assert "october" in words and not {"zbigniewski", "dog"} & set(words)


def test_underscores_are_spelling_where_the_corpus_writes_its_words_so():
    compounds = CorpusProfile.of_pairs([("tôi là sinh_viên", "x"), ("xin chào", "x")])
    assert read(compounds, "tôi kinh_doanh")[1] == []
    assert read(CorpusProfile.of_pairs(FILLER), "the file_name")[1] == ["file_name"]


def test_turkish_is_told_by_its_dotless_i():
    profile = CorpusProfile.of_pairs([("A girl runs.", "Bir kız koşuyor.")])
    assert (profile.dotless_source, profile.dotless_target) == (False, True)
    assert [LineRules(profile).is_dotless(to) for to in (None, "tr-tr", "de")] == [
        True,
        True,
        False,
    ]


def test_a_profile_survives_json_and_a_vocabulary_gives_a_guess():
    profile = CorpusProfile.of_tokenizer(learn_wordpieces({"Жук": 50, "5€": 50}, 400))
    assert (profile.scripts, profile.characters) == (("Cyrillic",), "€")
    assert CorpusProfile.of_json(json.loads(json.dumps(dataclasses.asdict(profile)))) == profile


def test_only_the_separators_of_a_number_may_change():
    assert has_numbers_of("1,000.5 at 10:30", "um 10.30 1\u202f000,5")
    assert has_numbers_of("1 file, the 2nd", "eine Datei, die zweite")
    for wrong in ("10 und 20", "10, 10 und 21", "10, 10, 20 und 30"):
        assert not has_numbers_of("10, 10 and 20", wrong)
    assert not has_numbers_of("gate 7", "Tor 1")
