"""Small public data sets, all from the UCI Machine Learning Repository under CC BY 4.0.

==============  ===========  ===========================================================
Name            Class        Credit
==============  ===========  ===========================================================
iris            Species      Fisher 1936, doi:10.24432/C56C76; values as in R's ``iris``
wine            cultivar     Aeberhard and Forina 1992, doi:10.24432/C5PC7J
breast_cancer   diagnosis    Wolberg, Mangasarian and Street 1993, doi:10.24432/C5DW2B
==============  ===========  ===========================================================
"""

from importlib.resources import files

import pandas as pd

from ldastats._checks import check_choice

__all__ = ["RESPONSES", "load"]

RESPONSES = {"iris": "Species", "wine": "cultivar", "breast_cancer": "diagnosis"}


def load(name: str) -> pd.DataFrame:
    """Load a data set. Its last column is the class, as a categorical.

    Parameters
    ----------
    name : {"iris", "wine", "breast_cancer"}
        `RESPONSES` has the name of each one's class column.

    Returns
    -------
    DataFrame
        A new copy.

    Notes
    -----
    In R: ``data(iris)``.

    Examples
    --------
    >>> load("iris").columns.tolist()
    ['Sepal.Length', 'Sepal.Width', 'Petal.Length', 'Petal.Width', 'Species']
    """
    check_choice("name", name, list(RESPONSES))
    with files(__name__).joinpath(f"{name}.csv").open("rb") as file:
        return pd.read_csv(file, dtype={RESPONSES[name]: "category"})
