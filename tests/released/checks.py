"""Comparisons with what the release gave."""

import json

import pytest

from tests.released.release import expected
from tests.released.runs import target_language
from tests.released.usage import best_translations, command

FLOAT_TOLERANCE = 1e-3
INT8_TOLERANCE = 0.03


def assert_translates_like(model, name, tolerance=FLOAT_TOLERANCE):
    pinned = expected(name)["translations"]
    found = best_translations(model, pinned, to=target_language(name))
    texts, scores = zip(*found.values(), strict=True)
    pinned_texts, pinned_scores = zip(*pinned.values(), strict=True)
    assert texts == pinned_texts, (texts, pinned_texts)
    assert scores == pytest.approx(pinned_scores, abs=tolerance), (scores, pinned_scores)


def assert_holds(found, pinned):
    """Today's JSON may have more keys than the release's."""
    for key, value in pinned.items():
        if isinstance(value, dict):
            assert_holds(found[key], value)
        else:
            assert found[key] == value, (key, found[key], value)


def assert_described_like(model, name):
    assert_holds(json.loads(command(f"info {model} --json")), expected(name)["info"])
