"""The six reductions with which the SentiTPC paper compares its own, as pipelines."""

from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.feature_selection import SelectKBest, chi2
from sklearn.metrics.pairwise import linear_kernel
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.random_projection import SparseRandomProjection
from sklearn.svm import SVC

from sentilab._utils.types import Estimator
from sentilab.papers.parts.projections import GaussianProjection, PrincipalComponents, StableIsomap

PROJECTIONS = ("PCA", "KPCA", "ISOMAP", "GRP", "SRP")
LIBSVM_MAX_ITER = 1_000_000


def insert_reduction(
    unreduced: Pipeline, name: str, feature_count: int, row_count: int
) -> Pipeline:
    """Insert the reduction ``name``, to ``feature_count`` features, after the vectoriser."""
    vectoriser, *_, classifier = (step for _, step in unreduced.steps)
    if name == "Chi2":
        return make_pipeline(vectoriser, SelectKBest(chi2, k=feature_count), unreduced[1:])

    if isinstance(classifier, SVC) and classifier.kernel == "linear":
        # The same model from one matrix product. Where a projection leaves the classes
        # inseparable, libsvm would run for hours.
        classifier = clone(classifier).set_params(kernel=linear_kernel, max_iter=LIBSVM_MAX_ITER)
    scaler = StandardScaler(with_mean=False)
    projection = _build_projection_steps(name, feature_count, row_count)
    return make_pipeline(vectoriser, scaler, *projection, classifier)


def _build_projection_steps(name: str, feature_count: int, row_count: int) -> list[Estimator]:
    if name == "GRP":
        return [GaussianProjection(feature_count)]
    if name == "SRP":
        return [SparseRandomProjection(feature_count, dense_output=True)]
    # The others have at most row_count components. All are fitted once, and then sliced. Kernel
    # PCA with its default, linear kernel equals PCA, and needs no dense matrix.
    all_components = StableIsomap() if name == "ISOMAP" else PrincipalComponents()
    columns = slice(min(feature_count, row_count))
    return [all_components, make_column_transformer(("passthrough", columns))]
