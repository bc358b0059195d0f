"""Which pipelines take part in a comparison: ours by name, and a user's own."""

from collections.abc import Mapping
from functools import cached_property
from typing import Annotated, Any, NamedTuple

from pydantic import BaseModel, BeforeValidator, NonNegativeInt, PositiveInt
from sklearn.base import ClassifierMixin, MetaEstimatorMixin, clone, is_classifier
from sklearn.dummy import DummyClassifier

from sentilab._utils.types import Estimator
from sentilab.errors import InputError, require_choice
from sentilab.harness.options import CodeVersion, Names, parse_list
from sentilab.harness.workers import Workers
from sentilab.study.methods import (
    BASELINE,
    CLASSIFIERS,
    DEFAULT_METHODS,
    DESCRIPTIONS,
    FIXED_CLASSIFIERS,
    METHODS,
    METRICS,
    WITH_ENCODER,
    Setup,
    build_method_pipeline,
)
from sentilab.text import Embedder, encoders

USER_CLASSIFIER = "own"


class Entrant(NamedTuple):
    method: str
    classifier: str
    pipeline: Estimator
    description: str

    @property
    def is_user_method(self) -> bool:
        return self.classifier == USER_CLASSIFIER

    @property
    def has_encoder(self) -> bool:
        return bool(_list_embedders(self.pipeline))


def _validate_user_method(name: str, method: Any) -> None:
    if isinstance(method, type) or not hasattr(method, "get_params"):
        raise InputError(f"Method {name!r} is neither a name nor a scikit-learn estimator object.")
    is_plain_classifier = (
        type(method).__module__.startswith("sklearn.")
        and isinstance(method, ClassifierMixin)
        and not isinstance(method, MetaEstimatorMixin | DummyClassifier)
        and not hasattr(method, "estimator")
    )
    if is_plain_classifier or not (hasattr(method, "predict") or is_classifier(method)):
        raise InputError(
            f"Method {name!r} must go from texts to labels, as "
            "make_pipeline(vectoriser(), selector, classifier) does."
        )


def _list_embedders(pipeline: Estimator) -> list[Embedder]:
    return [part for part in pipeline.get_params().values() if isinstance(part, Embedder)]


def _pin_encoders(pipeline: Estimator) -> Estimator:
    """With each encoder's version, so that a stored run is never shown for another."""
    if _list_embedders(pipeline):
        pipeline = clone(pipeline)
    for embedder in _list_embedders(pipeline):
        embedder.encoder = encoders.pin_version(str(embedder.encoder))
    return pipeline


class ComparisonConfig(BaseModel, frozen=True, extra="forbid"):
    """The options that ``compare`` and ``run_study`` share."""

    methods: Any = None
    classifiers: Names = ["SVM"]
    budget: PositiveInt = 30
    metric: str = "macro_f1"
    seed: NonNegativeInt = 0
    recompute: bool = False
    code_version: CodeVersion = None
    n_jobs: int = -1
    scheduler: str | None = None
    encoder: Annotated[str | None, BeforeValidator(lambda name: name and str(name))] = None

    @property
    def workers(self) -> Workers:
        return Workers(self.n_jobs, self.scheduler)

    def entrants(self, *, stratified: bool = True) -> list[Entrant]:
        """Each method with each classifier, the baseline first."""
        require_choice("metric", self.metric, METRICS)
        classifiers = [
            require_choice("classifier", c.upper(), CLASSIFIERS) for c in self.classifiers
        ]
        methods = {BASELINE: BASELINE} | self._resolve_methods()
        if methods[BASELINE] != BASELINE:
            raise InputError(f"{BASELINE!r} is the name of the baseline. Choose another.")
        entrants = []
        for name, method in methods.items():
            if isinstance(method, str):
                require_choice("method", method, METHODS)
                entrants += self._build_entrants(name, method, classifiers, stratified)
            else:
                _validate_user_method(name, method)
                entrants.append(
                    Entrant(name, USER_CLASSIFIER, _pin_encoders(method), "your own pipeline")
                )
        if self.encoder and not any(entrant.has_encoder for entrant in entrants):
            raise InputError("An encoder was given, but no method uses one. Add the method embed.")
        return entrants

    @cached_property
    def pinned_encoder(self) -> str:
        return encoders.pin_version(self.encoder or encoders.ENGLISH)

    @cached_property
    def encoder_error(self) -> str:
        """Empty if there is one. An encoder that was asked for by name must be there."""
        try:
            encoders.load_model(self.pinned_encoder)
        except InputError as error:
            if self.encoder:
                raise
            return str(error)
        return ""

    @property
    def is_encoder_optional(self) -> bool:
        """Whether the methods are the default ones or all, and so need no encoder."""
        return [str(name).lower() for name in parse_list(self.methods) or []] in ([], ["all"])

    def _resolve_methods(self) -> dict[str, Any]:
        """A mapping as it stands; of a list, each of our methods under its own name."""
        if isinstance(self.methods, Mapping):
            return dict(self.methods)
        names = list(parse_list(self.methods) or [])
        if not all(isinstance(name, str) for name in names):
            raise InputError("Give each method of your own a name: methods={'mine': estimator}.")
        names = [name.lower() for name in names]
        if self.is_encoder_optional:
            excluded = WITH_ENCODER if self.encoder_error else ()
            candidates = list(METHODS) if names else DEFAULT_METHODS
            names = [name for name in candidates if name not in excluded]
        return {name: name for name in names}

    def _build_entrants(
        self, name: str, method: str, classifiers: list[str], stratified: bool
    ) -> list[Entrant]:
        classifiers = (
            [FIXED_CLASSIFIERS[method]] if method in FIXED_CLASSIFIERS else classifiers or ["SVM"]
        )
        encoder = self.pinned_encoder if method in WITH_ENCODER else encoders.ENGLISH
        entrants = []
        for classifier in dict.fromkeys(classifiers):
            arguments = (
                CLASSIFIERS[classifier],
                self.budget,
                self.metric,
                self.seed,
                encoder,
                stratified,
            )
            model = build_method_pipeline(method, Setup(*arguments))
            entrants.append(Entrant(name, classifier, model, DESCRIPTIONS[method]))
        return entrants
