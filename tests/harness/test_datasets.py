from collections import Counter

import numpy as np
import pytest

from sentilab.harness.datasets import Dataset


def test_a_balanced_sample_has_as_many_of_each_class(needs):
    needs("roman-urdu")
    for size in (None, 1000):
        uneven, even = (
            Dataset("roman-urdu", size, True, balanced=b).load(0) for b in (False, True)
        )
        assert len(set(Counter(uneven.labels).values())) == 2
        assert len(set(Counter(even.labels).values())) == 1


def test_a_bootstrap_repeats_texts_as_a_draw_from_the_larger_corpus_would():
    texts, labels, groups = Dataset("rotten-tomatoes", 8000, bootstrap_from=32_000).load(0)
    train, test = set(texts[:4800]), texts[-1600:]
    assert np.mean([text in train for text in test]) == pytest.approx(1 - np.exp(-0.15), abs=0.025)
    assert len(set(zip(texts, labels, groups, strict=True))) == len(set(texts))
