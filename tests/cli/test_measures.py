"""Measures and comparisons on the command line give what the library gives."""

import json

import pandas as pd
import pytest

import ldastats
from ldastats import LDA, QDA, LeastSquaresClassifier, MultinomialLogit
from tests.support import close, gaussian


@pytest.fixture
def data(run):
    """Two classes, 0 and 1, in groups. They are also in two.csv."""
    y, x = gaussian((50, 40), 3, apart=0.6)
    x.assign(y=(y == "b").astype(int), subject=x.index // 3).to_csv("two.csv", index=False)
    return pd.read_csv("two.csv")


def printed(run, line):
    """The values of each table that a command prints, by title, and its notes."""
    status, out, err = run(f"{line} --format json")
    assert status == 0, err
    page = json.loads(out)
    return {title: table["data"] for title, table in page["tables"].items()}, page["notes"]


def test_compare_has_a_table_for_each_measure(run, data):
    tables, _ = printed(
        run,
        "compare two.csv --response y --groups subject --models qda lda logit least-squares "
        "--measure lr- auc --positive 0 --kfold 4 --seed 2",
    )
    kinds = (QDA, LDA, MultinomialLogit, LeastSquaresClassifier)
    fits = [kind.from_formula("y ~ .", data, groups="subject").fit() for kind in kinds]
    assert list(tables) == ["Comparison by lr- of 0", "Comparison by auc of 0"]
    for measure, values in zip(("lr-", "auc"), tables.values(), strict=True):
        close(values, ldastats.compare(fits, folds=4, seed=2, measure=measure, positive=0))


def test_compare_says_why_a_model_is_left_out(run, data):
    tables, notes = printed(
        run, "compare two.csv --response y --exclude subject --prior equal --measure log-loss"
    )
    fits = [kind.from_formula("y ~ . - subject", data, prior="equal").fit() for kind in (LDA, QDA)]
    close(tables["Comparison by log loss"], ldastats.compare(fits, measure="log loss"))
    assert notes == ["logit is left out. This model has no priors."]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("compare --example iris --measure roc", "'roc' is not a choice for --measure"),
        ("compare --example iris --models lda --measure ppv", "Name that class with --positive"),
        ("compare --example iris --models lda --positive rose", "In --positive, 'rose' is not"),
        ("compare --example iris --models logit --prior equal", "has no priors"),
        ("compare --example iris --format word", "needs a file"),
        ("compare d.csv --response y --out d.csv", "would be overwritten"),
    ],
)
def test_bad_flags_are_refused(run, line, message):
    status, out, err = run(line)
    assert (status, out) == (2, "")
    assert message in err
