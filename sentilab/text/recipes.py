"""The recipes. Each maps one whitespace-delimited token to its terms.

Tokens repeat throughout a corpus, so each recipe caches its results.
"""

import re
import unicodedata
from collections.abc import Callable
from functools import cache, partial, reduce
from inspect import signature
from itertools import filterfalse
from operator import iadd

import regex
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from sentilab.errors import require_choice
from sentilab.text.lexicons import load_lemmatiser, stemmer, stop_words

Terms = tuple[str, ...]

_UNSPACED = r"[[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー]&&\w]"
_LETTER = rf"[[\p{{L}}\p{{N}}]--{_UNSPACED}]"
_WORD = rf"(?:{_LETTER}\p{{M}}*)+"
_EMOJI = r"(?=[\p{Extended_Pictographic}\p{Regional_Indicator}])\X"
_PLAIN = regex.compile(rf"({_UNSPACED}+)|({_WORD}(?:['\u200c\u200d]{_WORD})*|{_EMOJI})", regex.V1)
_CHARACTER = regex.compile(r"\X")
_COMPOUND_WORD = re.compile(r"\w+(?:[-'/]\w+)*")
_ARABIC_MARKS = re.compile("[\u064b-\u0652\u0670\u0640]")  # diacritics and tatweel
_ARABIC_WORD = re.compile("[\u0621-\u064a]+")
_ARABIC_NEGATIONS = {"لا", "ولا", "لم", "لن", "ما", "ليس", "ليست", "غير"}
_LINK = re.compile(r"https?:|www\.")
_MAX_CACHE_SIZE = 500_000


def tokenise_plain(token: str) -> Terms:
    """Case-folded words and emoji; characters and their pairs where a script has no spaces."""
    terms = []
    folded = unicodedata.normalize("NFKC", token).casefold().replace("’", "'")
    for unspaced, word in _PLAIN.findall(folded):
        if word:
            terms.append(word)
        else:
            characters = _CHARACTER.findall(unspaced)
            terms += characters + list(map(str.__add__, characters, characters[1:]))
    return tuple(terms)


def _find_compound_words(token: str, excluded: frozenset[str] = frozenset()) -> Terms:
    return tuple(filterfalse(excluded.__contains__, _COMPOUND_WORD.findall(token.lower())))


def tokenise_english(token: str, lemmas: str = "verb", stop_list: str = "NLTK") -> Terms:
    """Anjum et al.: words with inner - ' and / kept, without stop words, as lemmas."""
    stop_lists = {"NLTK": stop_words("english"), "scikit-learn": ENGLISH_STOP_WORDS}
    excluded = stop_lists[require_choice("stop list", stop_list, stop_lists)]
    return tuple(map(load_lemmatiser(lemmas), _find_compound_words(token, excluded)))


def tokenise_arabic(token: str) -> Terms:
    """Anjum et al.: words without diacritics, and no stop words."""
    return _find_compound_words(_ARABIC_MARKS.sub("", token), stop_words("arabic"))


def tokenise_roman_urdu(token: str) -> Terms:
    """Anjum et al.: lower-cased words, since NLTK has no stop list or lemmas for them."""
    return _find_compound_words(token)


def tokenise_porter(token: str) -> Terms:
    """Garg and Verma; Jasti et al.: Porter stems of non-stop words of two or more letters."""
    words = re.findall(r"\w\w+", token.lower())
    return tuple(stemmer("porter")(word) for word in words if word not in stop_words("english"))


def tokenise_tweets(token: str) -> Terms:
    """The termite paper: no links, digits or punctuation; Porter stems, without stop words."""
    if _LINK.match(token.lower()):
        return ()
    return tokenise_porter(re.sub("[^a-z]+", " ", token.lower()))


def _stem_arabic_words(token: str, excluded: frozenset[str], stems: str) -> Terms:
    words = _ARABIC_WORD.findall(_ARABIC_MARKS.sub("", token))
    collapsed = (re.sub(r"(.)\1+", r"\1", word) for word in words if word not in excluded)
    stem = stemmer(require_choice("Arabic stemmer", stems, ("isri", "snowball", "arlstem")))
    return tuple(stem(word) for word in collapsed if word not in excluded)


def tokenise_arabic_stems(token: str, stems: str = "isri") -> Terms:
    """Elgeldawi et al.: Arabic letters only, repeats collapsed, without stop words, stemmed."""
    return _stem_arabic_words(token, stop_words("arabic"), stems)


def tokenise_arabic_negated(token: str, stems: str = "isri") -> Terms:
    """As ``arabic-stems``, but keep the negations that are on the stop list."""
    return _stem_arabic_words(token, stop_words("arabic") - _ARABIC_NEGATIONS, stems)


class CachedRecipe(dict[str, Terms]):
    """Maps tokens to terms, and calls ``recipe`` on a cache miss."""

    def __init__(self, recipe: Callable[[str], Terms]) -> None:
        self.recipe = recipe

    def __missing__(self, token: str) -> Terms:
        if len(self) > _MAX_CACHE_SIZE:
            self.clear()
        terms = self[token] = self.recipe(token)
        return terms


RECIPES = {
    "plain": CachedRecipe(tokenise_plain),
    "english": CachedRecipe(tokenise_english),
    "arabic": CachedRecipe(tokenise_arabic),
    "roman-urdu": CachedRecipe(tokenise_roman_urdu),
    "porter": CachedRecipe(tokenise_porter),
    "tweets": CachedRecipe(tokenise_tweets),
    "arabic-stems": CachedRecipe(tokenise_arabic_stems),
    "arabic-negated": CachedRecipe(tokenise_arabic_negated),
}

# The lexicons of the registry that a recipe reads. The other recipes need no download.
LEXICONS = {
    "english": ("stopwords", "wordnet"),
    "arabic": ("stopwords",),
    "porter": ("stopwords",),
    "tweets": ("stopwords",),
    "arabic-stems": ("stopwords",),
    "arabic-negated": ("stopwords",),
}


@cache
def _get_recipe_variant(recipe: str, **choices: str) -> CachedRecipe:
    return CachedRecipe(partial(RECIPES[recipe].recipe, **choices))


class Tokeniser:
    """Turn a text into the terms of a recipe.

    ``choices`` vary a paper's recipe. ``english`` takes ``lemmas`` ("verb" or "noun") and
    ``stop_list`` ("NLTK" or "scikit-learn"). ``arabic-stems`` and ``arabic-negated`` take ``stems``
    ("isri", "snowball" or "arlstem"). The first of each is the default.

    Examples
    --------
    >>> Tokeniser("plain")("Not good, isn't it? 👎")
    ['not', 'good', "isn't", 'it', '👎']
    """

    def __init__(self, recipe: str = "plain", **choices: str) -> None:
        self.recipe = require_choice("recipe", recipe, RECIPES)
        _, *parameters = signature(RECIPES[recipe].recipe).parameters.values()
        defaults = {parameter.name: parameter.default for parameter in parameters}
        for name in choices:
            require_choice(f"choice of the recipe {recipe}", name, defaults)
        self.choices = defaults | choices

    def __call__(self, text: str) -> list[str]:
        cached_recipe = (
            _get_recipe_variant(self.recipe, **self.choices)
            if self.choices
            else RECIPES[self.recipe]
        )
        return reduce(iadd, map(cached_recipe.__getitem__, text.split()), [])

    def __repr__(self) -> str:
        choices = "".join(f", {name}={option!r}" for name, option in self.choices.items())
        return f"Tokeniser({self.recipe!r}{choices})"
