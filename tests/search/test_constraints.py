"""The search with glossary terms, and sampling, on chains whose translations can be listed."""

import itertools
from collections import Counter

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.chains import SIZE, SOURCE, A, B, C, Chain, chain_of, search
from tfnmt.search.constraints import SPELLING_FLOOR, Terms
from tfnmt.search.options import Sampling, SearchOptions
from tfnmt.search.sampling import drawn_indices, draws_for, sample_ids
from tfnmt.text.special_ids import END, START

FORMS = st.lists(
    st.lists(st.sampled_from([A, B, C]), min_size=1, max_size=3), min_size=1, max_size=2
)


def terms_of(*sentences, continuing=(), cue=SIZE):
    ids = np.zeros((len(sentences), 3, 2, 3), np.int32)
    for row, terms in enumerate(sentences):
        for term, forms in enumerate(terms):
            for form, pieces in enumerate(forms):
                ids[row, term, form, : len(pieces)] = pieces
    return Terms(tf.constant(ids), np.isin(np.arange(SIZE), continuing), cue)


def holds(ids, form):
    return any(ids[start : start + len(form)] == form for start in range(len(ids)))


def random_chain(seed):
    random = np.random.default_rng(seed)
    return Chain(random.normal(0, 4, (SIZE,) * 3), random.dirichlet([1] * 3, SIZE).astype("f"))


@settings(max_examples=25, deadline=None, derandomize=True)
@given(
    st.integers(0, 10_000),
    st.lists(FORMS, max_size=3),
    st.lists(FORMS, max_size=2),
    st.sampled_from([1, 3]),
    st.booleans(),
)
def test_every_term_is_in_every_hypothesis_and_only_spelling_changes_a_score(
    seed, first, second, beam, annotated
):
    model = random_chain(seed)
    options = SearchOptions(
        beam, length_ratio=int(annotated), length_margin=2, annotate_terms=annotated
    )
    found = search(
        model, options, tf.tile(SOURCE, [2, 1]), terms=terms_of(first, second), n_best=beam
    )
    for hypotheses, terms in zip(found, (first, second), strict=True):
        assert hypotheses
        for ids, score in hypotheses:
            assert all(any(holds(ids, form) for form in forms) for forms in terms)
            assert score >= model.score(ids, options) - 1e-3
            if all(len(form) == 1 for forms in terms for form in forms):
                assert score == pytest.approx(model.score(ids, options), abs=1e-3)


@pytest.mark.parametrize("seed", range(4))
def test_a_wide_beam_finds_the_best_translation_that_holds_the_term(seed):
    model = random_chain(seed)
    model.logits[..., END] = -30  # so that every translation runs to its cap of 2 + 2 pieces
    options = SearchOptions(64, 0.0, 0.0, None, None, length_ratio=0, length_margin=2)
    (((ids, score), *_),) = search(model, options, terms=terms_of([[[B, C]]]))
    # With two pieces left and the term missing, it cannot give up a B that it has begun with.
    every = map(list, itertools.product([A, B, C], repeat=4))
    allowed = [ids for ids in every if holds(ids, [B, C]) and ids[1:] != [B, B, C]]
    assert score >= max(model.score(ids, options) for ids in allowed) - 1e-3
    assert holds(ids, [B, C])


def test_a_term_that_the_model_half_expects_takes_its_place_in_the_sentence():
    model = chain_of({START: {A: 0.99, B: 0.01}, A: {C: 1}, B: {C: 1}})
    assert search(model, SearchOptions(), terms=terms_of([[[B]]]))[0][0][0] == [B, C, END]


def test_a_word_that_the_model_cannot_spell_stands_where_its_first_piece_fits():
    model = chain_of({START: {A: 0.6, B: 0.4}, A: {END: 1}, B: {END: 1}, C: {END: 1}})
    options = SearchOptions(4, 0.0, 0.0)
    ids, score = search(model, options, terms=terms_of([[[B, C]]]))[0][0]
    assert ids == [B, C, END]
    assert score == pytest.approx(np.log(0.4) + SPELLING_FLOOR, abs=1e-3)


def test_a_cue_places_a_term_that_the_model_would_never_write():
    model = chain_of({START: {C: 0.3, A: 0.7}, C: {A: 1}, B: {A: 1}, A: {END: 1}})
    options = SearchOptions(4, 0.0, 0.0)
    ids, score = search(model, options, terms=terms_of([[[B]]], cue=C))[0][0]
    assert ids == [C, B, A, END]
    assert score == pytest.approx(np.log(0.3), abs=1e-3)


def test_a_model_that_cues_a_term_too_many_still_ends():
    model = chain_of({START: {B: 1}, B: {C: 0.999, END: 0.001}})
    assert search(model, SearchOptions(1), terms=terms_of([[[B]]], cue=C))[0][0][0] == [B, END]


@pytest.mark.parametrize("seed", range(6))
def test_every_cue_is_followed_by_the_whole_of_a_missing_term(seed):
    model, forms = random_chain(seed), [[A, B], [B, B, A]]
    model.logits = model.logits + 3 * (np.arange(SIZE) == C).astype("f")
    terms = terms_of([[form] for form in forms], cue=C)
    (found,) = search(model, SearchOptions(3, length_margin=20), terms=terms, n_best=3)
    assert any(C in ids for ids, _ in found)
    for ids, _ in found:
        assert all(holds(ids, form) for form in forms)
        for at in np.flatnonzero(np.equal(ids, C)):
            missing = [form for form in forms if not holds(ids[:at], form)]
            assert any(ids[at + 1 :][: len(form)] == form for form in missing)


def test_a_term_is_not_run_into_a_longer_word_unless_that_is_a_form():
    model = chain_of({START: {A: 1}, A: {B: 0.9, END: 0.1}})
    for forms, expected in ([[A]], [A, END]), ([[A], [A, B]], [A, B, END]):
        found = search(model, SearchOptions(), terms=terms_of([forms], continuing=[B]))
        assert found[0][0][0] == expected


@pytest.mark.parametrize(
    ("sampling", "shares"),
    [
        (Sampling(), [0.5, 0.3, 0.2]),
        (Sampling(0.5), [25 / 38, 9 / 38, 4 / 38]),
        (Sampling(top_k=2), [5 / 8, 3 / 8, 0]),
    ],
)
def test_samples_follow_the_distribution(sampling, shares):
    model = chain_of({START: {A: 0.25, B: 0.15, C: 0.1, END: 0.5}})
    draws = tf.constant(draws_for(SOURCE.numpy(), 4000, 12, [0]))
    counts = Counter(
        map(
            tuple, sample_ids(model, SOURCE, SearchOptions(), sampling, draws).ids[0, :, :3].numpy()
        )
    )
    assert [counts[piece, END, 0] / 4000 for piece in (A, B, C)] == pytest.approx(shares, abs=0.025)


@pytest.mark.parametrize("size", [5, 64, 1000])
def test_a_draw_lands_where_the_running_sum_reaches_it(size):
    random = np.random.default_rng(size)
    chances = random.random((200, size)) * (random.random((200, size)) < 0.1)
    chances[:, 3] = 0.5
    draws = np.concatenate([[1.0, 2.0**-24], 1 - random.random(198)])[:, None]
    sums = chances.cumsum(1)
    places = drawn_indices(tf.constant(chances, tf.float32), tf.constant(draws, tf.float32))
    np.testing.assert_equal(places[:, 0].numpy(), (sums < draws * sums[:, -1:]).sum(1))
