import math
from collections import defaultdict

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tfnmt.data.alignment.links import SOURCE, TARGET, Chunk, Links
from tfnmt.data.alignment.model import Direction, digamma
from tfnmt.data.alignment.symmetrize import grow_diag_final_and
from tfnmt.data.alignment.tension import fit_tension
from tfnmt.data.alignment.words import split_words, word_type
from tfnmt.text.scripts import is_unsegmented

WORDS = 6
sentences = st.lists(st.integers(0, WORDS - 1), min_size=1, max_size=6)


def psi(x):
    step = 1e-5 * x
    return (math.lgamma(x + step) - math.lgamma(x - step)) / (2 * step)


def prior(j, m, n, tension):
    weights = [math.exp(-tension * abs(i / n - j / m)) for i in range(1, n + 1)]
    return [weight / sum(weights) for weight in weights]


def joint(table, parents, children, j):
    """P(child j, parent) for each parent, and last for none."""
    weights = [0.92 * p for p in prior(j + 1, len(children), len(parents), 4.0)] + [0.08]
    return [w * table[e, children[j]] for w, e in zip(weights, [*parents, None], strict=True)]


def plain_training(pairs, iterations):
    table = defaultdict(lambda: 1.0)
    for _ in range(iterations):
        counts, totals = defaultdict(lambda: 0.01), defaultdict(float)
        for parents, children in pairs:
            for j, child in enumerate(children):
                found = joint(table, parents, children, j)
                for parent, p in zip([*parents, None], found, strict=True):
                    counts[parent, child] += p / sum(found)
        for (parent, _), count in counts.items():
            totals[parent] += count
        table = {k: max(math.exp(psi(c) - psi(totals[k[0]])), 1e-9) for k, c in counts.items()}
    return table


@settings(derandomize=True, deadline=None, max_examples=40)
@given(
    st.lists(st.tuples(sentences, sentences), min_size=1, max_size=8),
    st.sampled_from([SOURCE, TARGET]),
)
def test_training_links_and_scores_agree_with_plain_loops(pairs, side):
    links = Links(Chunk.of([([], []), *pairs]))
    rows = np.arange(len(links.keys))
    model = Direction.uniform(side, len(rows), WORDS)
    for _ in range(3):
        counts = model.no_counts()
        model.expect(links, rows, counts)
        model = model.maximize(links.keys, counts, learn_tension=False)
    places, scores = model.best(links, rows)

    oriented = [(pair[1 - side], pair[side]) for pair in pairs]
    table, chosen = plain_training(oriented, 3), iter(places)
    assert scores[0] == -np.inf
    for (parents, children), score in zip(oriented, scores[1:], strict=True):
        joints = [joint(table, parents, children, j) for j in range(len(children))]
        assert score == pytest.approx(np.mean([math.log(sum(p)) for p in joints]), abs=1e-3)
        for found in joints:
            assert found[next(chosen)] == pytest.approx(max(found), rel=1e-3)


def test_digamma_is_the_slope_of_log_gamma():
    x = np.array([0.01, 0.5, 1, 7, 1e4])
    np.testing.assert_allclose(digamma(x), [psi(value) for value in x], rtol=1e-7)


@pytest.mark.parametrize("tension", [0.5, 4.0, 11.0])
def test_the_tension_is_recovered_from_the_distance_that_it_gives(tension):
    shapes = {(7, 4): 3, (1, 2): 1, (5, 5): 2, (3, 12): 1}
    distances = [
        sum(p * abs(i / n - j / m) for i, p in enumerate(prior(j, m, n, tension), 1))
        for (n, m), count in shapes.items()
        for j in list(range(1, m + 1)) * count
    ]
    assert fit_tension(np.mean(distances), shapes) == pytest.approx(tension, abs=1e-3)


def test_links_grow_from_the_agreed_ones_and_then_join_free_tokens():
    agreed = {(0, 0), (1, 1)}
    forward = agreed | {(1, 2), (1, 3), (0, 5), (6, 6)}
    reverse = agreed | {(2, 1), (4, 6), (8, 8)}
    grown, final = {(1, 2), (1, 3), (2, 1)}, {(6, 6), (8, 8)}
    assert grow_diag_final_and(forward, reverse) == agreed | grown | final


def test_only_unsegmented_chinese_is_split_into_characters():
    assert is_unsegmented(["无法打开文件：%s"])
    assert not is_unsegmented(["无法 打开 文件 。"]) and not is_unsegmented(["No Chinese."])
    assert split_words("打开：%s --all\u3000x", True) == ["打", "开", "：", "%s", "--all", "x"]
    assert [word_type(t) for t in ("„Dog,“", "...", "%s:", "e-mail")] == [
        "dog",
        "...",
        "%s",
        "e-mail",
    ]
