"""Text recipes, as scikit-learn vectorisers, and a pretrained encoder."""

from typing import Any, Literal

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer

from sentilab.errors import require_choice
from sentilab.text.counting import FastCountVectorizer, FastTfidfVectorizer
from sentilab.text.embedding import Embedder
from sentilab.text.recipes import Tokeniser

__all__ = ["Embedder", "FastCountVectorizer", "FastTfidfVectorizer", "Tokeniser", "vectoriser"]

Weighting = Literal["tfidf", "presence", "counts"]


def vectoriser(
    recipe: str = "plain", *, weighting: Weighting = "tfidf", **options: Any
) -> CountVectorizer:
    """Make a scikit-learn vectoriser that follows a recipe.

    Parameters
    ----------
    recipe : str, default="plain"
        How text becomes terms. ``plain`` suits any language, keeps negations and needs no
        download. The others are the papers' own; the manual lists them.
    weighting : {"tfidf", "presence", "counts"}, default="tfidf"
        What a cell of the matrix holds.
    **options
        Passed to scikit-learn's vectoriser: ``ngram_range``, ``min_df`` and so on.

    Examples
    --------
    >>> terms = vectoriser("plain", ngram_range=(1, 2)).fit(["Not good"])
    >>> terms.get_feature_names_out().tolist()
    ['good', 'not', 'not good']
    """
    require_choice("weighting", weighting, ("tfidf", "presence", "counts"))
    vectoriser_class = FastTfidfVectorizer if weighting == "tfidf" else FastCountVectorizer
    defaults = {
        "tokenizer": Tokeniser(recipe),
        "token_pattern": None,
        "lowercase": False,
        "binary": weighting == "presence",
        "dtype": np.float64,
    }
    return vectoriser_class(**defaults | options)
