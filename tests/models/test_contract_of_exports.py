"""Every model, in the real LiteRT interpreter and as a SavedModel, agrees with its checkpoint."""

import re
import types

import pytest
import tensorflow as tf

from export.saved_model import write_saved_model
from export.tflite import write_tflite
from tests.support.echo_model import small_vocabulary
from tests.support.small_models import VARIANTS, small_model
from tests.support.text_signature import text_client
from tfnmt import Translator, UserError
from tfnmt.data.encoding import encode_pair
from tfnmt.models.ensemble import Ensemble
from tfnmt.runtime.loading import graph_engine, text_graph
from tfnmt.search.options import SearchOptions
from tfnmt.search.translate import translate_ids
from tfnmt.text.markers import RESERVED
from tfnmt.text.rules.profile import CorpusProfile
from tfnmt.text.special_ids import END
from tfnmt.text.vocabulary import Vocabulary

OPTIONS = SearchOptions(3, 0.6, 0.2, length_ratio=1.0, length_margin=2, annotate_terms=True)
LINES = ["the dog sees a fox", "we stay and they go", "it rains", "a fox runs home and"]
QUICK = ("bidirectional", "gnmt")
# A SavedModel is the checkpoint's own graph, so one of each architecture is enough.
SAVED = (*QUICK, "transformer", "domain", "rnn-everything", "ensemble")
GLOSSARY = {"fox": ["the dog", "home"], "rains": "stay"}


def build(variant, pieces):
    if variant == "ensemble":
        return Ensemble([small_model(name, pieces) for name in ("transformer", "rnn-fixed")])
    return small_model(variant, pieces)


@pytest.mark.parametrize(
    "variant",
    [pytest.param(v, marks=[pytest.mark.slow] * (v not in QUICK)) for v in [*VARIANTS, "ensemble"]],
)
def test_both_exports_agree_with_the_checkpoint(variant, tmp_path):
    pieces = small_vocabulary().source
    model = build(variant, pieces.pieces)
    run = types.SimpleNamespace(
        vocabulary=Vocabulary(
            pieces,
            pieces,
            terms=("a fox", "dog"),
            translations=("we go", "") * (variant == "domain"),
        ),
        search=OPTIONS,
        max_source_length=32,
        profile=CorpusProfile.of_tokenizer(pieces),
        load_model=lambda: model,
    )
    graph = text_graph(run)
    if variant in SAVED:
        write_saved_model(graph, tmp_path / "1")
    write_tflite(run, tmp_path / "model.tflite", int8=False)
    forms = graph_engine(graph), tmp_path, tmp_path / "model.tflite"

    # Each of the .tflite file's signatures; and of the SavedModel's, the one that servers call.
    requests = [(3, 1, None), (1, 1, None), (4, 3, None), *[(3, 1, GLOSSARY)] * (not model.two_way)]
    for number, (beam, count, glossary) in enumerate(requests):
        expected, *others = (
            Translator(form, beam, threads=1).n_best(LINES, count, glossary=glossary)
            for form in (forms[::2] if number or variant not in SAVED else forms)
        )
        for found in others:
            for ours, theirs in zip(found, expected, strict=True):
                assert [t.text for t in ours] == [t.text for t in theirs]
                assert [t.score for t in ours] == pytest.approx([t.score for t in theirs], abs=1e-3)
    if variant == "domain":
        translate = text_client(forms[2])
        for line in LINES[::3]:
            source = encode_pair((line, ""), run.vocabulary, True, "", None).flagged_source()
            found = translate_ids(model, tf.constant([[*source, END]]), OPTIONS)
            text = re.sub(RESERVED, "", pieces.decode(found.ids.numpy()[0, 0]))
            assert translate(line)[0].split() == (text or line).split()
    if model.two_way:
        with pytest.raises(UserError, match="takes no glossary"):
            Translator(forms[2]).translate(LINES, glossary=GLOSSARY)
