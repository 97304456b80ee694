"""The sentences at the top of a report: what differs, why, and what its reader must know."""

from collections.abc import Iterator, Mapping

from ldastats._messages import listing, plural
from ldastats.parity.engine.answers import NO_CLASS
from ldastats.parity.engine.comparison import FAIL, LIMITATION, NOT_RUN
from ldastats.parity.engine.tolerances import QUANTITIES
from ldastats.parity.report.cases import Json


def number(value: float | str | None, spec: str = ".1e") -> str:
    """A number of a report's record, in which infinity is text and a missing one is None."""
    if value == "inf":
        return "infinite"
    if value is None or isinstance(value, str):
        return value or ""
    return "0" if value == 0 else format(value, spec)


def _difference(check: Json) -> str:
    """One sentence on a check that did not pass."""
    title = QUANTITIES[check["quantity"]].title
    if not check["worst"]:
        return f"{title}: {check['note']}"
    values = ""
    if check["ours"] != "":
        ours, theirs = (number(check[side], ".12g") or "no value" for side in ("ours", "theirs"))
        values = f": {ours} in Python, {theirs} in R"
    if check["quantity"].endswith("class"):
        return (
            f"{title}: {check['error']:,} of {check['values']:,} changed, first at "
            f"{check['worst']}{values}."
        )
    return (
        f"{title} [{check['quantity']}]: error {number(check['error'])}, limit "
        f"{number(check['limit'], '.1g')}, worst at {check['worst']}{values}."
    )


def cell(value: object) -> str:
    """A cell of a generated row."""
    if value is None:
        return "missing"
    return (
        f"{value:,.10g}"
        if isinstance(value, int | float) and not isinstance(value, bool)
        else repr(value)
        if isinstance(value, str) and (value != value.strip() or not value)
        else str(value)
    )


def _contrast(ours: Json, theirs: Json) -> str:
    """The two sides' answers for one row: the posterior that differs most, or else the class."""
    mine, other = ours["posterior"], theirs["posterior"]
    if None in other.values() or (not other and theirs["class"] == NO_CLASS):
        return f"Python gives class {ours['class']}, and R gives no answer"
    if None in mine.values() or (not mine and ours["class"] == NO_CLASS):
        return f"R gives class {theirs['class']}, and Python gives no answer"
    shared = [label for label in other if mine.get(label) is not None]

    def ratio(label: str) -> float:
        return abs(mine[label] - other[label]) / max(mine[label] + other[label], 1e-13)

    worst = max(shared, key=ratio, default=None)
    if worst is None or (ours["class"] != theirs["class"] and ratio(worst) < 1e-6):
        return f"the class is {theirs['class']} in R and {ours['class']} in Python"
    ours_and_theirs = (mine[worst], other[worst])
    telling = (n for n in range(3, 17) if len({f"{each:.{n}g}" for each in ours_and_theirs}) > 1)
    digits = next(telling, 17)
    return f"P({worst}) is {other[worst]:.{digits}g} in R and {mine[worst]:.{digits}g} in Python"


def _on_search(search: Json) -> Iterator[str]:
    if not search["done"]:
        return
    example = search["example"]
    if example is not None:
        cells = list(example["row"].items())
        shown = (
            [(name, value) for name, value in cells if name in example["columns"]]
            if len(cells) > 8
            else cells
        )
        row = ", ".join(f"{name} = {cell(value)}" for name, value in shown[:8])
        if len(shown) < len(cells):
            row = f"{row}, with typical values elsewhere" if row else "the typical row"
        blame = "No one column is responsible."
        if example["columns"]:
            blame = f"The column responsible is {listing(example['columns'])}."
        if len(example["columns"]) > 1:
            blame = f"The columns responsible are {listing(example['columns'])}."
        yield (
            f"Generated rows: {search['differing']:,} of {search['rows']:,} differ. The "
            "simplest is "
            f"{row}. There {_contrast(example['python'], example['r'])}. {blame}"
        )
    if search["refusal"] and search["refused"]:
        yield f"Of a row that R scores, Python said: {search['refusal']}"


def _on_missing_values(missing: Mapping[str, int | str]) -> Iterator[str]:
    if missing["python"] != missing["r"]:
        yield (
            f"Of the {missing['rows']:,} given rows with a missing value, Python scores "
            f"{missing['python']:,} and R scores {missing['r']:,}."
        )


def _on_limitations(case: Json) -> Iterator[str]:
    limited = [check["quantity"] for check in case["checks"] if check["status"] == LIMITATION]
    if limited:
        titles = ", ".join(QUANTITIES[name].title.lower() for name in limited)
        changed = case["decisions"]["changed"]
        decisions = f" R differs from Python in {plural(changed, 'decision')}." if changed else ""
        yield (
            f"MASS is wrong here on {titles}. Python's values were confirmed "
            f"independently.{decisions}"
        )


def attention(cases: list[Json], *, is_suite: bool) -> list[str]:
    """What the reader must know of these cases, gravest first."""
    problems = (case["problem"] for case in cases if case["status"] != LIMITATION)
    items = list(dict.fromkeys(filter(None, problems)))
    for case in cases:
        if not case["problem"]:
            items += dict.fromkeys(
                check["note"] for check in case["checks"] if check["status"] == NOT_RUN
            )
        for cause in case.get("causes", ()):
            opening = "Cause" if cause["confirmed"] else "Likely cause"
            if cause["cause"] != "unknown" or not case["search"].get("example"):
                items.append(f"{opening}: {cause['text']} {cause['rerun']}")
        failed = [
            check
            for check in case["checks"]
            if check["status"] == FAIL and check["quantity"] not in ("generated", "company")
        ]
        if is_suite:
            items += [f"{case['name']}. {_difference(check)}" for check in failed[:1]]
            continue
        items += map(_difference, failed)
        items += [*case["cautions"], *_on_missing_values(case["missing"])]
        items += [*_on_search(case["search"]), *_on_limitations(case)]
    return items
