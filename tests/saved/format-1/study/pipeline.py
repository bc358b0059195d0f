"""The recommended pipeline. Fit it with pipeline.fit(texts, labels)."""

from sentilab.text import FastTfidfVectorizer
from sentilab.text import Tokeniser
from sklearn.pipeline import Pipeline
from sklearn.svm import LinearSVC

pipeline = Pipeline(
    steps=[
        (
            'features',
            FastTfidfVectorizer(
                lowercase=False,
                tokenizer=Tokeniser(),
                token_pattern=None,
                ngram_range=(1, 2),
            ),
        ),
        ('model', LinearSVC(random_state=0)),
    ],
)
