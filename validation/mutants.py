"""A seeded generator of wrong ports. Each mistake is a kind, a column, a value and a condition.

A mutant is Python source, so that its constants are in its code, as a real port's are.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from validation.ports import OPENED, REGIONS, ROWS, Scorecard, function, numbers

TERMS = [12, 36, 60]


def dummies(column, levels):
    return [(column == level).where(column.isin(levels)) for level in levels[1:]]


def with_terms(rows):
    return np.column_stack([rows.balance, rows.income, *dummies(rows.term, TERMS)]).astype(float)


def with_dates(rows):
    days = (rows.opened - pd.Timestamp(0)) / pd.Timedelta(1, "D")
    columns = [np.sqrt(rows.balance), rows.balance / rows.income, rows.age]
    features = np.column_stack([*columns, *dummies(rows.region, REGIONS), days]).astype(float)
    return np.where(np.isfinite(features), features, np.nan)


# Each model's predictors, and the columns that they are made from.
MODELS = {
    "plain": (numbers, ["balance", "income", "age"]),
    "logit": (numbers, ["balance", "income", "age"]),
    "terms": (with_terms, ["balance", "income", "term"]),
    "scorecard": (Scorecard(), ["balance", "income", "age", "usage", "region"]),
    "dated": (with_dates, ["balance", "income", "age", "region", "opened"]),
}
EVERY_COLUMN = ROWS.assign(opened=OPENED)

# What a mistake makes of the column `x`. `value` is one of its own kind, and `other` another.
OF_NUMBERS = {
    "cap": "x.clip(upper={value})",
    "floor": "x.clip(lower={value})",
    "refusal above": "x.mask(x > {value})",
    "refusal below": "x.mask(x < {value})",
    "code for missing": "x.mask(x == {value})",
    "code for another value": "x.mask(x == {value}, {other})",
    "gap filled": "x.fillna({value})",
    "other units above": "x.mask(x > {value}, x * 1.001)",
    "band shifted": "x.mask(x.between(min({value}, {other}), max({value}, {other})), x + 1)",
    "rounded": "(x / 7).round() * 7",
    "sign dropped": "(x - {value}).abs() + {value}",
    "held to the batch": "x.clip(upper=x.quantile(0.99))",
}
OF_LEVELS = {
    "levels merged": "x.mask(x == {value}, {other})",
    "level refused": "x.mask(x == {value})",
    "gap filled": "x.fillna({value})",
    "unseen level taken": "x.where(x.isin({levels}) | x.isna(), {value})",
}
OF_DATES = {
    "cap": "x.clip(upper={value})",
    "floor": "x.clip(lower={value})",
    "gap filled": "x.fillna({value})",
    "day later from": "x.mask(x > {value}, x + pd.Timedelta(1, 'D'))",
    "first of the month": "x.mask(x.dt.day == 31, x - pd.Timedelta(30, 'D'))",
    "leap day": "x.mask((x.dt.month == 2) & (x.dt.day == 29), x - pd.Timedelta(1, 'D'))",
}
VALUES = {
    "balance": [0, 50, 250, 999, 1000, 1750.5, 2400, 2750],
    "income": [8, 12.5, 25, 40, 60, 99, 100, 150],
    "age": [18, 21, 25, 40, 65, 70, 75, 96, 98, 999],
    "usage": [0.1, 0.25, 0.5, 0.9],
    "term": TERMS,
    "region": REGIONS,
    "opened": ["2019-06-30", "2020-01-01", "2021-07-15", "2023-01-01", "2025-12-31"],
}
# The mistake is made only in the rows that meet one of these.
CONDITIONS = {
    "balance": ["rows.balance > 1000", "rows.balance <= 2000"],
    "income": ["rows.income < 50", "rows.income >= 25"],
    "age": ["rows.age >= 30", "rows.age < 60"],
    "region": ["rows.region == 'north'", "rows.region != 'east'"],
    "term": ["rows.term == 60"],
    "opened": ["rows.opened.dt.year >= 2021"],
}
SOURCE = """
def mutant(rows):
    x = rows[{column!r}]
    wrong = {change}
    return port(rows.assign({column}={changed}))
"""


def rows_of(model):
    return EVERY_COLUMN[MODELS[model][1]]


def port_of(model):
    return function(model, MODELS[model][0])


@dataclass(frozen=True)
class Mutant:
    model: str
    kind: str
    column: str
    change: str
    condition: str

    def __str__(self):
        where = f" where {self.condition}" if self.condition else ""
        return f"{self.model}, {self.column}: {self.change}{where}"

    def scorer(self):
        changed = f"wrong.where({self.condition}, x)" if self.condition else "wrong"
        names = {"pd": pd, "port": port_of(self.model)}
        exec(SOURCE.format(column=self.column, change=self.change, changed=changed), names)
        return names["mutant"]

    def is_wrong(self):
        """By brute force, since R's own cap or band can leave a mistake without any effect."""
        random = np.random.default_rng(0)
        rows = rows_of(self.model).sample(4000, replace=True, random_state=0, ignore_index=True)
        if self.column == "opened":
            cells = pd.date_range("2015-01-01", "2030-01-01")
        elif self.column in ("term", "region"):
            cells = [*VALUES[self.column], 48 if self.column == "term" else "west"]
        else:
            factors = [*np.ones(400), *random.uniform(0.5, 2, 400)]
            cells = np.outer(VALUES[self.column], factors).ravel()
        column = pd.Series(cells).sample(len(rows), replace=True, random_state=1, ignore_index=True)
        rows[self.column] = column.mask(random.random(len(rows)) < 0.05)
        with np.errstate(all="ignore"):
            return not np.allclose(self.scorer()(rows), port_of(self.model)(rows), 1e-6, 0, True)


def _literal(column, value):
    return f"pd.Timestamp({value!r})" if column == "opened" else repr(value)


def _drawn(random):
    def one_of(items):
        return list(items)[random.integers(len(items))]

    model = one_of(MODELS)
    columns = MODELS[model][1]
    column = one_of(columns)
    kinds = {"opened": OF_DATES, "region": OF_LEVELS, "term": OF_LEVELS}.get(column, OF_NUMBERS)
    kind = one_of(kinds)
    value, other = (
        _literal(column, VALUES[column][place])
        for place in random.choice(len(VALUES[column]), 2, replace=False)
    )
    conditions = [each for name in columns if name != column for each in CONDITIONS.get(name, ())]
    condition = one_of(conditions) if random.random() < 0.4 else ""
    change = kinds[kind].format(value=value, other=other, levels=VALUES[column])
    return Mutant(model, kind, column, change, condition)


def mutants(count, seed=0):
    """So many different mutants, some of which may have no effect."""
    random = np.random.default_rng(seed)
    drawn = {}
    while len(drawn) < count:
        drawn[_drawn(random)] = None
    return list(drawn)
