"""A row keeps its label and its weight, in every container."""

from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from ldastats import LDA, QDA, MultinomialLogit
from ldastats.exceptions import InputError
from tests.support import close, gaussian, textbook_params

Y, X = gaussian()
W = pd.Series(np.arange(len(Y)) % 3 + 1, name="w")
DATA = X.assign(y=Y, w=W)
REPEATED = DATA.loc[DATA.index.repeat(W)]
WEIGHTED_PARAMS = textbook_params(REPEATED["y"], REPEATED[X.columns])


def in_chunks(frame):
    """An Arrow table whose columns are each cut at other rows."""
    columns = {
        name: pa.chunked_array([cells[:cut].tolist(), cells[cut:].tolist()])
        for cut, (name, cells) in enumerate(frame.items(), 10)
    }
    return pa.table(columns)


def with_dictionaries(frame):
    """An Arrow table whose chunks each have a dictionary of their own."""
    table = in_chunks(frame)
    if "y" not in frame:
        return table
    chunks = [pa.array(part.tolist()).dictionary_encode() for part in (Y[:1], Y[1:])]
    return table.drop_columns("y").append_column("y", pa.chunked_array(chunks))


CONTAINERS = {
    "pandas": lambda frame: frame.set_axis(frame.index[::-1] // 2),
    "pandas on Arrow": lambda frame: frame.convert_dtypes(dtype_backend="pyarrow"),
    "lists": lambda frame: frame.to_dict("list"),
    "Series": lambda frame: frame.to_dict("series"),
    "Polars": lambda frame: pl.DataFrame(frame.to_dict("list")),
    "Arrow": lambda frame: pa.table(frame.to_dict("list")),
    "Arrow batch": lambda frame: pa.record_batch(frame.to_dict("list")),
    "Arrow chunks": in_chunks,
    "Arrow dictionaries": with_dictionaries,
}


@pytest.mark.parametrize("container", CONTAINERS)
def test_every_container_gives_the_fit_of_repeated_rows(container):
    data, x = CONTAINERS[container](DATA), CONTAINERS[container](X)
    expected = LDA(REPEATED["y"], REPEATED[X.columns]).fit()
    for res in (
        LDA(data["y"], x, freq_weights=data["w"]).fit(),
        LDA.from_formula("y ~ x1 + x2 + x3 + x4", data, freq_weights=data["w"]).fit(),
        LDA.from_formula("y ~ .", data, freq_weights="w").fit(),
    ):
        classes = list("abc")
        close(res.predict(x)[classes], expected.predict(X))
        table = res.confusion(data["y"], x, freq_weights=data["w"]).table
        close(table.loc[classes, classes], expected.pred_table())


@pytest.mark.parametrize("container", ["pandas", "pandas on Arrow", "Series", "Polars"])
def test_the_datas_own_column_of_weights_is_no_predictor(container):
    data = CONTAINERS[container](DATA)
    close(LDA.from_formula("y ~ .", data, freq_weights=data["w"]).fit().params, WEIGHTED_PARAMS)


def test_weights_made_from_a_predictor_leave_it_in(iris):
    weights = (iris["Petal.Length"] > 4) + 1
    res = LDA.from_formula("Species ~ .", iris, freq_weights=weights).fit()
    repeated = iris.loc[iris.index.repeat(weights)]
    close(res.params, textbook_params(repeated["Species"], repeated.drop(columns="Species")))


@pytest.mark.parametrize(
    "call",
    [
        lambda: LDA(Y, {"x1": X["x1"], "x2": X["x2"][::-1]}),
        lambda: LDA(Y[::-1], dict(X)),
        lambda: LDA(Y, X.to_dict("list"), freq_weights=W[::-1]),
        lambda: LDA(Y[::-1], X.to_dict()),
        lambda: LDA(Y[::-1].to_frame(), X),
        lambda: LDA.from_formula("y ~ x1", {"y": Y[::-1], "x1": X["x1"]}),
        lambda: LDA.from_formula("y ~ x1", dict(DATA), freq_weights=W[::-1]),
        lambda: LDA.from_chunks([(Y[::-1], dict(X))]),
        lambda: LDA(Y, X).fit().confusion(Y[::-1], dict(X)),
        lambda: LDA(Y, X).fit().confusion(Y, X.to_numpy(), freq_weights=W[::-1]),
        lambda: LDA(Y, X).fit().predict({**X, "x2": X["x2"][::-1]}),
    ],
)
def test_labelled_rows_in_another_order_are_refused(call):
    with pytest.raises(InputError, match="not aligned"):
        call()


@pytest.mark.parametrize(
    "call",
    [
        lambda: LDA(Y, {"x1": list(X["x1"]), "x2": list(X["x2"][1:])}),
        lambda: LDA.from_formula("y ~ x1", {"y": list(Y), "x1": list(X["x1"][1:])}),
        lambda: LDA(Y, X).fit().predict({**X.to_dict("list"), "x2": [1.0, 2.0]}),
        lambda: LDA(Y, X).fit().confusion(list(Y[1:]), X),
        lambda: LDA(Y, X, freq_weights=[1, 2]),
        lambda: LDA(["a", "b"], [[1, 2], [3]]),
    ],
)
def test_columns_of_unequal_length_are_refused(call):
    with pytest.raises(InputError, match="rows"):
        call()


def outcome_or_refusal(call):
    """What `call` gives, or None if it says that the data have been edited."""
    try:
        return call()
    except InputError as error:
        assert "changed in place" in str(error)
        return None


@pytest.mark.parametrize("kind", [LDA, QDA, MultinomialLogit])
@pytest.mark.parametrize("size", [30, 9000], ids=["copied", "shared"])
@pytest.mark.parametrize("container", [np.array, pd.DataFrame], ids=["array", "frame"])
def test_an_edit_is_either_refused_or_unseen(kind, size, container):
    y, original = gaussian((size,) * 3, apart=0.4)
    x = container(original.to_numpy(copy=True))
    expected = kind(y, original).fit()
    model = kind(y, x)
    res = kind(y, x).fit()
    evaluations = [res.evaluate(), res.evaluate(y, x)]
    if kind is not MultinomialLogit:
        evaluations.append(res.loo())
    x *= 10
    refitted = outcome_or_refusal(lambda: model.fit().predict(original.to_numpy()))
    if refitted is not None:
        close(refitted, expected.predict())
    wanted = [expected.evaluate(), expected.evaluate()]
    if kind is not MultinomialLogit:
        wanted.append(expected.loo())
    for evaluation, right in zip(evaluations, wanted, strict=True):
        close(evaluation.posterior, right.posterior)


def test_edited_labels_and_weights_are_unseen():
    y, weights = np.unique(Y, return_inverse=True)[1].astype(np.int8), W.to_numpy(float)
    model = LDA(y, X, freq_weights=weights)
    y[:], weights[:] = 0, 9
    close(model.fit().params, WEIGHTED_PARAMS)


def test_a_subset_takes_each_row_of_a_repeated_index_once():
    data = DATA.set_axis(DATA.index % 40)
    kept = data[data.index < 30]
    for subset in (kept.index, list(range(30)), data.index < 30):
        res = LDA.from_formula("y ~ . - w", data, subset=subset).fit()
        close(res.params, textbook_params(kept["y"], kept[X.columns]))


def test_the_items_of_a_masked_array_keep_their_mask():
    mask = np.zeros(X.shape, bool)
    mask[3, 1] = True
    x = np.ma.array(X.to_numpy(), mask=mask)
    y = np.ma.array(Y.to_numpy(str), mask=Y.index == 5)
    expected = textbook_params(Y.drop([3, 5]), X.drop([3, 5]))
    columns = {name: list(x[:, place]) for place, name in enumerate(X)}
    for given in (x, list(x), tuple(x), [list(row) for row in x], columns):
        close(LDA(list(y), given, missing="drop").fit().params, expected)
        with pytest.raises(InputError, match="'x2' is missing at row 4"):
            LDA(Y.to_numpy(), given)


def test_arrow_decimals_are_numbers():
    rounded = X.round(3)
    decimals = {name: [Decimal(f"{cell:.3f}") for cell in rounded[name]] for name in X}
    table = pa.table(decimals)
    weights = pa.array([Decimal(weight) for weight in W])
    codes = np.unique(Y, return_inverse=True)[1].tolist()
    labels = pa.array(list(map(Decimal, codes)))
    expected = LDA(codes, rounded, freq_weights=W).fit()
    for x in (table, table.to_pandas(types_mapper=pd.ArrowDtype), pl.DataFrame(decimals)):
        res = LDA(labels, x, freq_weights=weights).fit()
        close(res.params, expected.params)
        close(expected.confusion(labels, x, freq_weights=weights).table, expected.pred_table())


@pytest.mark.parametrize("dtype", [">i2", ">i8", ">f8", ">U1"])
def test_big_endian_data_are_read(dtype):
    y = np.unique(Y, return_inverse=True)[1].astype(dtype)
    x, weights = X.to_numpy().astype(">f8"), W.to_numpy().astype(">i4")
    for given in ((y, x), (pd.Series(y), pd.DataFrame(x))):
        res = LDA(*given, freq_weights=weights).fit()
        close(res.params, WEIGHTED_PARAMS)
        close(res.confusion(*given, freq_weights=weights).table, res.pred_table())
