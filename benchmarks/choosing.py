"""Each model's error by nested ten folds, on tables from R's packages mlbench and sda.

python -m benchmarks.choosing
"""

import warnings

import pandas as pd

from ldastats import KNN, LDA, PLSDA, KernelDiscriminant, ShrunkenCentroids, datasets
from validation.rscript import r_table


def from_mlbench(name, response):
    table = r_table(name, f'data({name}, package = "mlbench")')
    return table.pop(response), table


def tables():
    wine = datasets.load("wine")
    yield "Wine", wine.pop("cultivar"), wine
    yield "Vehicle", *from_mlbench("Vehicle", "Class")
    yield "Sonar", *from_mlbench("Sonar", "Class")
    yield "Satellite", *from_mlbench("Satellite", "classes")
    genes = r_table("data.frame(y = singh2002$y, singh2002$x)", 'data(singh2002, package = "sda")')
    yield "singh2002", genes.pop("y"), genes


def errors(y, x):
    is_wide = x.shape[1] > len(x)
    fits = [LDA(y, x).fit(shrinkage="auto" if is_wide else 0)]
    fits += [model(y, x).fit() for model in (PLSDA, ShrunkenCentroids, KernelDiscriminant, KNN)]
    return {type(res.model).__name__: 100 * res.kfold(10).confusion().error for res in fits}


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    found = {f"{name}, {x.shape}": errors(y, x) for name, y, x in tables()}
    print(pd.DataFrame(found).T.round(1).to_string())
