"""CTranslate2 shares no code with us, so agreeing with it also checks our decoder."""

import dataclasses
import json
import re
from types import SimpleNamespace

import numpy as np
import pytest

from export.ctranslate2_model import METADATA, translate_with_ctranslate2, write_ctranslate2
from tests.support.training import TINY_GNMT, recipe_of
from tfnmt.errors import UserError
from tfnmt.runtime.graph.text_graph import TextGraph
from tfnmt.runtime.loading import graph_engine
from tfnmt.runtime.translator import Translator
from tfnmt.search.options import SearchOptions
from tfnmt.text.markers import RESERVED
from tfnmt.text.rules.profile import CorpusProfile
from tfnmt.text.tokenizers.learn_wordpieces import learn_wordpieces
from tfnmt.text.vocabulary import Vocabulary

pytest.importorskip("ctranslate2", reason="the ctranslate2 extra is not installed")


def our_greedy(run, lines):
    greedy = dataclasses.replace(run.search, beam=1, split_sentences=False)
    ingredients = run.load_model(), run, greedy
    return Translator(graph_engine(TextGraph(*ingredients))).translate(lines)


def agreement(ours, theirs):
    return np.mean([one == other for one, other in zip(ours, theirs, strict=True)])


def untrained_run(vocabulary, *recipe):
    model = recipe_of(*recipe).build_model(vocabulary)
    random = np.random.default_rng(0)
    # Biases start at 0 and gains at 1, which would hide one that is left out or misplaced.
    for weight in model.weights:
        weight.assign(weight.numpy() + random.normal(0, 0.15, weight.shape))
    return SimpleNamespace(
        folder="untrained",
        load_model=lambda: model,
        vocabulary=vocabulary,
        search=SearchOptions(length_ratio=0.5, length_margin=3),
        max_source_length=64,
        profile=CorpusProfile.of_tokenizer(vocabulary.source),
    )


@pytest.fixture(scope="module")
def sources(transformer_run):
    return [source for source, *_ in transformer_run.dev_pairs()[:200]]


@pytest.fixture(scope="module")
def float_export(transformer_run, tmp_path_factory):
    folder = tmp_path_factory.mktemp("ctranslate2")
    write_ctranslate2(transformer_run, folder, int8=False)
    return folder


def test_float_greedy_output_agrees_with_our_decoder(transformer_run, float_export, sources):
    lines = [*sources, "", " ".join(sources[:20])]  # also a blank line, and one to be cut
    theirs = translate_with_ctranslate2(float_export, lines, 1)
    ours = our_greedy(transformer_run, lines)
    assert len(set(ours)) > len(lines) / 2
    assert agreement(ours, theirs) >= 0.99
    assert theirs[-2:] == ours[-2:]


def test_post_norm_untied_and_per_side_vocabularies_agree_too(transformer_run, sources, tmp_path):
    words = {"ein": 900, "kleiner": 900, "hund": 900, "springt": 900}
    run = untrained_run(
        Vocabulary(transformer_run.vocabulary.source, learn_wordpieces(words, 300)),
        "Recipe.model = @Transformer",
        "Transformer.width = 32",
        "Transformer.feed_forward_width = 48",
        "Transformer.encoder_layers = 2",
        "Transformer.decoder_layers = 1",
        "Transformer.pre_norm = False",
        "Transformer.tie_embeddings = False",
    )
    write_ctranslate2(run, tmp_path, int8=False)
    ours = our_greedy(run, sources)
    assert len(set(ours)) > 20
    # Random weights also write markers, which our rules for text remove.
    theirs = translate_with_ctranslate2(tmp_path, sources, 1)
    plain = [pair for pair in zip(ours, theirs, strict=True) if not re.search(RESERVED, pair[1])]
    assert len(plain) > 100
    assert agreement(*zip(*plain, strict=True)) >= 0.99


def test_int8_is_smaller_and_translates_much_alike(
    transformer_run, float_export, sources, tmp_path
):
    write_ctranslate2(transformer_run, tmp_path, int8=True)
    small, large = ((folder / "model.bin").stat().st_size for folder in (tmp_path, float_export))
    assert small < 0.6 * large
    both = (translate_with_ctranslate2(folder, sources, 4) for folder in (tmp_path, float_export))
    assert agreement(*both) >= 0.85


def test_another_architecture_is_refused(transformer_run, tmp_path):
    with pytest.raises(UserError, match="only the plain Transformer"):
        write_ctranslate2(
            untrained_run(transformer_run.vocabulary, *TINY_GNMT), tmp_path, int8=True
        )
    assert not any(tmp_path.iterdir())


def test_a_newer_format_is_refused(float_export, tmp_path):
    metadata = json.loads((float_export / METADATA).read_text())
    (tmp_path / METADATA).write_text(json.dumps(metadata | {"format_version": 2}))
    with pytest.raises(UserError, match="newer"):
        translate_with_ctranslate2(tmp_path, ["a dog"], 1)
