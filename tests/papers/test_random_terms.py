import numpy as np

from sentilab.papers.parts.random_terms import RandomTerms
from sentilab.text import vectoriser


def fit_pool(texts, seed, size=300):
    return RandomTerms(vectoriser(weighting="counts"), size, seed).fit(texts)


def test_random_terms_after_fit_counts_its_feature_names(reviews):
    fitted = fit_pool(reviews.texts[:200], 0)
    expected = vectoriser(weighting="counts", vocabulary=fitted.get_feature_names_out())
    assert (fitted.transform(reviews.texts) != expected.transform(reviews.texts)).nnz == 0


def test_random_terms_across_folds_share_pool_only_with_same_seed(reviews):
    def get_terms(texts, seed):
        return set(fit_pool(texts, seed).get_feature_names_out())

    all_terms, fold = get_terms(reviews.texts, 0), reviews.texts[40:]
    assert len(all_terms) == 300
    assert all_terms & set(vectoriser().fit(fold).vocabulary_) <= get_terms(fold, 0)
    assert len(all_terms & get_terms(reviews.texts, 1)) < 75


def test_random_terms_with_size_above_vocabulary_keeps_all_terms():
    np.testing.assert_array_equal(fit_pool(["b a", "c"], 0).get_feature_names_out(), list("abc"))
