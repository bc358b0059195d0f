"""The terms most tied to each class."""

import numpy as np
import regex

from sentilab._utils.types import Params
from sentilab.harness.measures import Outcome, predictions
from sentilab.reducers.counts import Counts
from sentilab.text.recipes import _UNSPACED

_SHOWN = 12
_SMOOTHING = 5  # documents, so that a term in very few cannot lead
# In a script without spaces, two characters are a term already, and a pair of terms repeats it.
_SPLIT_PAIR = regex.compile(f"{_UNSPACED} {_UNSPACED}", regex.V1)


def measure_top_terms(outcome: Outcome) -> Params:
    """Per class, the terms whose rate inside it stands furthest above their rate outside."""
    terms = outcome.steps[0].get_feature_names_out()
    counts = Counts.from_matrix(outcome.X, outcome.y.astype(str))  # so that they sort as text
    is_whole = np.array([term.isascii() or not _SPLIT_PAIR.search(term) for term in terms])
    top_terms = []
    for inside, outside, size, others in counts.iter_one_vs_rest():
        scores = (inside / size - outside / others) / np.sqrt(inside + outside + _SMOOTHING)
        top_terms.append(
            terms[is_whole][np.argsort(-scores[is_whole], kind="stable")[:_SHOWN]].tolist()
        )
    return predictions(outcome) | {"top_terms": top_terms}
