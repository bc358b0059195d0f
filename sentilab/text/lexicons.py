"""NLTK's stop lists, stemmers and lemmas, on the pinned copies of their data.

The archives are read directly. NLTK's own search would prefer any other copy that is unzipped
on its path or already loaded.
"""

import zipfile
from collections.abc import Callable
from functools import cache

from sentilab.corpora.registry import registry
from sentilab.errors import require_choice


def _read_member(lexicon: str, member: str) -> str:
    (path,) = registry().lexicons[lexicon].fetch()
    with zipfile.ZipFile(path) as archive:
        return archive.read(f"{lexicon}/{member}").decode()


@cache
def stop_words(language: str) -> frozenset[str]:
    return frozenset(_read_member("stopwords", language).split())


@cache
def load_lemmatiser(part_of_speech: str) -> Callable[[str], str]:
    """Return the equivalent of NLTK's ``WordNetLemmatizer`` for a "verb" or a "noun"."""
    from nltk.corpus.reader import WordNetCorpusReader

    require_choice("part of speech", part_of_speech, ("verb", "noun"))
    suffix_rules = WordNetCorpusReader.MORPHOLOGICAL_SUBSTITUTIONS[part_of_speech[0]]
    index = _read_member("wordnet", f"index.{part_of_speech}").splitlines()
    words = {line.split()[0] for line in index if not line.startswith(" ")}  # not the licence
    exceptions = map(str.split, _read_member("wordnet", f"{part_of_speech}.exc").splitlines())
    irregular = {word: bases for word, *bases in exceptions}

    def lemmatise(word: str) -> str:
        if word in irregular:
            bases = irregular[word]
        else:
            bases = [
                word.removesuffix(old) + new for old, new in suffix_rules if word.endswith(old)
            ]
        valid_forms = [form for form in (word, *bases) if form in words]
        return min(valid_forms, key=len, default=word)

    return lemmatise


@cache
def stemmer(name: str) -> Callable[[str], str]:
    """Return a stemming function: Porter's for English, or one of NLTK's three for Arabic."""
    from nltk.stem import ARLSTem, ISRIStemmer, PorterStemmer
    from nltk.stem.snowball import ArabicStemmer

    stemmer_classes = {
        "porter": PorterStemmer,
        "isri": ISRIStemmer,
        "snowball": ArabicStemmer,
        "arlstem": ARLSTem,
    }
    return stemmer_classes[require_choice("stemmer", name, stemmer_classes)]().stem
