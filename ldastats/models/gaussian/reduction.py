"""The step from the predictors to their principal components, which LDA and QDA share."""

import numbers
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ldastats._core.components import Components, principal_components
from ldastats._core.moments import Moments
from ldastats._messages import PERMUTATION_TEST, listing, plural, warn
from ldastats._render import apa
from ldastats._render.table import Table
from ldastats.exceptions import InputError, Note, Option, RankWarning
from ldastats.models.rank import all_constant, check_rows

RESAMPLE = (
    "Use ",
    Option("bootstrap", advice="bootstrap()"),
    " for intervals, and ",
    PERMUTATION_TEST,
    " for tests.",
)
NO_ERRORS = Note(
    "There are no standard errors or joint p-values: the principal components were estimated "
    "from the same rows.",
    RESAMPLE,
)
NO_CHECKS = Note(
    "Box's M, the tests of normality and the casewise distances do not hold for principal "
    "components, which were estimated from the same rows.",
    ("Refit without ", Option("pca"), "."),
)
NO_COVARIANCE = Note(
    "After PCA the rule uses a covariance of the components, and none of the predictors.",
    "See scaling, pca_loadings and pca_variance.",
)
NO_COMPONENTS = Note(
    "This model has no principal components.", ("Fit it with ", Option("pca"), ".")
)

_COMPONENTS_SHOWN = 20


def checked_pca(pca: object) -> int | float | None:
    """The option as a plain number, which a file can hold."""
    if pca is None:
        return None
    if isinstance(pca, numbers.Integral):
        if not isinstance(pca, bool) and int(pca) >= 1:
            return int(pca)
    elif isinstance(pca, numbers.Real) and 0 < float(pca) < 1:
        return float(pca)
    raise InputError(
        (Option("pca"), f" cannot be {pca!r}."),
        "Give a number of components as an integer, such as 1 or 15, or a share of the variance "
        "above 0 and below 1, such as 0.95. The models' own fit also takes 'cv'.",
    )


def component_names(count: int) -> pd.Index:
    """PC1, PC2, ..."""
    return pd.Index([f"PC{number}" for number in range(1, count + 1)], dtype=str)


@dataclass(frozen=True)
class Space:
    """The columns that a solver sees: the predictors, or else their principal `components`."""

    moments: Moments
    names: pd.Index
    components: Components | None = None


def reduced(moments: Moments, names: pd.Index, pca: int | float, *, scaled: bool) -> Space:
    """The space of the components that were asked for, or an error if there are not so many."""
    check_rows(moments)
    components = principal_components(moments, pca, scaled=scaled)
    count = components.count
    if not count:
        raise all_constant(names)
    if count < pca:
        raise InputError(
            (Option("pca", pca), f" is more than the rank of the predictors, which is {count:,}."),
            f"Use at most {plural(count, 'component')}.",
        )
    constant = names[components.scale == 0]
    if scaled and len(constant):
        problem = (
            f"Column {listing(constant)} is constant, so it cannot be scaled, and gets "
            "coefficient 0."
        )
        warn(RankWarning, problem, column=constant[0])
    if components.splits_a_tie:
        problem = (
            f"Principal components {count} and {count + 1} have the same variance, so the data do "
            "not determine which of them is kept."
        )
        raise InputError(problem, ("Give another number for ", Option("pca"), "."))
    return Space(components.scores(moments), component_names(count), components)


def replayed(moments: Moments, pca: int | float, *, scaled: bool) -> Components | None:
    """The components of other statistics, or None if they have too few."""
    components = principal_components(moments, pca, scaled=scaled)
    return components if components.count >= pca else None


def variance_frame(components: Components) -> pd.DataFrame:
    """Each component's standard deviation and variance, and its share of all the variance."""
    shares = components.variances / components.total_variance
    columns = {
        "sd": np.sqrt(components.variances),
        "variance": components.variances,
        "proportion": shares,
        "cumulative": shares.cumsum(),
    }
    return pd.DataFrame(columns, component_names(components.count))


def loadings_frame(components: Components, names: pd.Index) -> pd.DataFrame:
    """Predictors x components."""
    return pd.DataFrame(components.loadings, names, component_names(components.count), copy=True)


def component_facts(components: Components | None, *, scaled: bool) -> dict[str, object]:
    """The lines on PCA in the header of the summary."""
    if components is None:
        return {}
    share = components.variances.sum() / components.total_variance
    return {
        "No. Components": components.count,
        "PCA Scaling": "unit variance" if scaled else "none",
        "Variance Kept": f"{100 * share:.6g}%",
    }


def component_tables(components: Components | None) -> list[Table]:
    """The summary's table of the components' variances."""
    if components is None:
        return []
    frame = variance_frame(components).drop(columns="variance")
    formats = {"sd": "#.4g", "proportion": ".6f", "cumulative": ".6f"}
    return [Table("Principal components", frame, formats, most_rows=_COMPONENTS_SHOWN)]


def sentence(components: Components | None, *, scaled: bool) -> str:
    """What a methods paragraph says of the PCA, if there was one."""
    if components is None:
        return ""
    share = components.variances.sum() / components.total_variance
    return (
        f"The predictors were {'standardised' if scaled else 'centred'} and reduced to "
        f"{plural(components.count, 'principal component')}, which kept "
        f"{apa.Numbers().percentage(share)} of their variance."
    )
