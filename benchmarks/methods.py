"""What each method of the head-to-head costs, from raw text and with nothing cached.

It needs the ``embeddings`` extra.
"""

from sklearn.base import clone

from benchmarks.timing import Row, time_call
from sentilab.harness.datasets import Dataset
from sentilab.papers.head_to_head import PAPER, entrants
from sentilab.text import Embedder, encoders

CORPUS, TRAINING, PREDICTED = "sentence-polarity", 8000, 2000


def count_weights(model):
    """Return the number of coefficients of the model's last step, which is linear."""
    while not hasattr(model, "coef_"):
        model = model.best_estimator_ if hasattr(model, "best_estimator_") else model[-1]
    return model.coef_.size


def run_benchmark():
    texts, labels, _ = Dataset(CORPUS, TRAINING + PREDICTED).load(seed=0)
    options = PAPER.options.of()
    network = encoders.load_model(options.get_encoder(CORPUS))
    import torch

    torch.set_num_threads(1)
    for name, _, model, _ in entrants(options, CORPUS):
        embedders = [part for part in model.get_params().values() if isinstance(part, Embedder)]
        for embedder in embedders:
            embedder.cache = False
        clone(model).fit(texts[:100], labels[:100])  # loads the compiled code
        training, _ = time_call(model.fit, texts[:TRAINING], labels[:TRAINING])
        predicting, _ = time_call(model.predict, texts[TRAINING:])
        pretrained = sum(table.numel() for table in network.parameters()) if embedders else 0
        figures = {
            "weights": count_weights(model) + pretrained,
            "seconds to predict 1,000": 1000 * predicting / PREDICTED,
        }
        yield Row(name, training, figures=figures)
