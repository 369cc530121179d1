"""Fuzzy matches, against a search of every entry."""

import functools

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tfnmt.text.rules import memory_index
from tfnmt.text.rules.memory import TranslationMemory


def dice(one, other):
    @functools.cache
    def common(i, j):
        if not (i and j):
            return 0
        if one[i - 1] == other[j - 1]:
            return 1 + common(i - 1, j - 1)
        return max(common(i - 1, j), common(i, j - 1))

    return 2 * common(len(one), len(other)) / (len(one) + len(other))


sentences = st.lists(st.integers(0, 5), min_size=1, max_size=8)


@pytest.mark.parametrize(
    ("words", "space"), [(["a", "dog", "Cat", "runs", "fast", "é"], " "), ("文件打开关闭", "")]
)
@settings(max_examples=15, deadline=None, derandomize=True)
@given(entries=st.lists(sentences, min_size=1, max_size=20), query=sentences)
def test_the_first_match_is_the_most_similar_entry(words, space, entries, query):
    def text(sentence):
        return space.join(words[number] for number in sentence)

    found = TranslationMemory((text(entry), "x") for entry in entries).nearest(text(query))
    best = max(dice(query, entry) for entry in entries)
    expected = [best] if best >= memory_index.LEAST_SIMILARITY else []
    assert [match.similarity for match in found[:1]] == pytest.approx(expected)


def test_a_later_match_supplies_what_the_first_lacks():
    sources = ["cannot open the old file", "cannot open the new file", "drop the socket now"]
    found = TranslationMemory((s, s) for s in sources).nearest("cannot open the socket now file")
    assert [match.source for match in found] == [sources[0], sources[2], sources[1]]


def test_a_search_within_its_budget_keeps_the_rarest_words(monkeypatch):
    monkeypatch.setattr(memory_index, "_MOST_POSTINGS", 5)
    memory = TranslationMemory([*((f"open the file {n}", "x") for n in range(99)), ("the ox", "y")])
    assert [match.target for match in memory.nearest("open the ox")] == ["y"]
    assert memory.nearest("open the file") and not memory.nearest("") + memory.nearest("\ud800")
