"""What tuning tries for LDA and QDA, and the shortcuts that score many candidates at once."""

from collections.abc import Sequence
from typing import Literal, TypeAlias, TypedDict, cast

import numpy as np

from ldastats._core import paths
from ldastats._core.components import principal_components
from ldastats._core.moments import Moments
from ldastats._core.rows import Array
from ldastats._core.whiten import deviations
from ldastats.fitting.tuning import TUNABLE, Path, Setting, Tuning, tuning_of

MOST_COMPONENTS = 50
# Smooth spectra want the least of these, and noisy wide data the most.
SHRINKAGES = (1e-6, 1e-5, 1e-4, 1e-3, 0.003, 0.01, 0.03, 0.1, 0.2, 0.3, 0.5, 0.7, 0.9, 1.0)


Tuned: TypeAlias = Literal["cv"] | Sequence[float]


class Arguments(TypedDict):
    """The arguments of an estimator that tuning bears on."""

    pca: float | None
    shrinkage: float | Literal["auto"] | None
    seed: int | None


def with_tuning(
    pca: float | Tuned | None, shrinkage: float | Literal["auto"] | Tuned | None, seed: int | None
) -> tuple[Arguments, Tuning | None]:
    """Part the arguments of `fit` into the estimator's and any tuning.

    Until tuning chooses, an option holds 1, so that its clashes with other options are found.
    """
    arguments: dict[str, object] = {"pca": pca, "shrinkage": shrinkage, "seed": seed}
    tuning = tuning_of({option: arguments[option] for option in TUNABLE}, seed)
    if tuning is not None:
        arguments |= dict.fromkeys(tuning.candidates, 1)
        arguments["seed"] = None
    return cast("Arguments", arguments), tuning


def numbers_of_components(
    settings: Sequence[Setting],
    moments: Moments,
    divisors: Array,
    prior: Array,
    tol: float,
    *,
    scaled: bool,
) -> Path | None:
    """The shortcut for those settings that are a number of components, from one PCA."""
    wanted = [setting["pca"] for setting in settings]
    if not all(isinstance(count, int) for count in wanted) or divisors.min() <= 0:
        return None
    components = principal_components(moments, max(wanted), scaled=scaled)
    if not components.count:
        return None
    score, most = paths.components(moments, components, divisors, prior, tol)
    positions = [position for position, count in enumerate(wanted) if count <= most]
    layers = [int(wanted[position]) - 1 for position in positions]
    return Path(positions, lambda block: score(block)[layers]) if positions else None


def amounts_of_shrinkage(
    settings: Sequence[Setting], moments: Moments, divisor: float, prior: Array
) -> Path | None:
    """LDA's shortcut for the positive amounts, from one decomposition of the covariance."""
    amounts = np.array([setting["shrinkage"] for setting in settings], float)
    positions = np.flatnonzero(amounts)
    if divisor <= 0 or not len(positions):
        return None
    if not deviations(moments.within, divisor, moments.magnitude).any():
        return None
    return Path(positions.tolist(), paths.shrinkages(moments, divisor, prior, amounts[positions]))
