"""The sentences at the top of a report: what differs, why, and what its reader must know."""

from collections.abc import Iterator, Mapping

from ldastats._messages import listing, plural
from ldastats.parity.engine.answers import NO_CLASS
from ldastats.parity.engine.comparison import FAIL, LIMITATION, NOT_RUN
from ldastats.parity.engine.tolerances import QUANTITIES
from ldastats.parity.report.cases import Json

_SAID_APART = ("generated", "altered", "company")
_MOST_CELLS = 8
_OF_ROWS = ("posterior", "log_odds", "scores", "class")


def number(value: float | str | None, spec: str = ".1e") -> str:
    """A number of a report's record, in which infinity is text and a missing one is None."""
    if value == "inf":
        return "infinite"
    if value is None or isinstance(value, str):
        return value or ""
    return "0" if value == 0 else format(value, spec)


def in_a_sentence(quantity: str) -> str:
    """A quantity's title without its capital."""
    title = QUANTITIES[quantity].title
    return title[0].lower() + title[1:]


def titles_of(checks: list[Json]) -> str:
    """The names of the checks' quantities, for the middle of a sentence."""
    return ", ".join(in_a_sentence(check["quantity"]) for check in checks)


def decision(label: str | None) -> str:
    """The class that one side gave a row."""
    return "no decision" if label in (None, NO_CLASS) else str(label)


def _both_values(check: Json) -> str:
    """Each side's value where a check is worst, if the record may show them."""
    if check["ours"] == "":
        return ""
    ours, theirs = (
        decision(check[side])
        if check["quantity"].endswith("class")
        else number(check[side], ".12g") or "no value"
        for side in ("ours", "theirs")
    )
    return f": {ours} in Python, {theirs} in R"


def _difference(check: Json) -> str:
    """One sentence on a check that did not pass."""
    title = QUANTITIES[check["quantity"]].title
    if not check["worst"]:
        return f"{title}: {check['note']}"
    values = _both_values(check)
    if check["quantity"].endswith("class"):
        return (
            f"{title}: {check['error']:,} of {check['values']:,} changed, first at "
            f"{check['worst']}{values}."
        )
    return (
        f"{title} [{check['quantity']}]: error {number(check['error'])}, limit "
        f"{number(check['limit'], '.1g')}, worst at {check['worst']}{values}."
    )


def _on_given_rows(counts: Json, failed: list[Json]) -> str:
    """One item for all the ways in which the given rows differ."""
    sentences = [f"Given rows: {counts['differing']:,} of {counts['total']:,} differ."]
    for key, side, other in (("only_r", "R", "Python"), ("only_python", "Python", "R")):
        if counts[key]:
            sentences.append(f"For {counts[key]:,}, {side} gives an answer and {other} none.")
    for check in failed:
        if check["quantity"] == "class":
            sentences.append(
                f"{plural(check['error'], 'decision')} changed, first at "
                f"{check['worst']}{_both_values(check)}."
            )
    return " ".join(sentences)


def _beyond_limits(failed: list[Json]) -> str:
    """One item for all the numbers that differ. It leads with posteriors, or else the worst."""
    first, *others = sorted(
        failed,
        key=lambda check: (
            check["error"] == "inf",
            check["quantity"] != "posterior",
            -float(check["error"]),
        ),
    )
    text = _difference(first)
    if first["error"] == "inf":
        name = f"{QUANTITIES[first['quantity']].title} [{first['quantity']}]"
        text = f"{name}: one side has no finite value at {first['worst']}{_both_values(first)}."
    names = [f"{in_a_sentence(check['quantity'])} [{check['quantity']}]" for check in others]
    return f"{text} Also beyond their limits: {', '.join(names)}." if others else text


def _differences(case: Json, failed: list[Json]) -> Iterator[str]:
    """What differs in an audit, with each difference said once."""
    unplaced = [check for check in failed if not check["worst"]]
    for note in dict.fromkeys(check["note"] for check in unplaced):
        names = titles_of([check for check in unplaced if check["note"] == note])
        yield f"The sides do not line up in {names}. {note}"
    failed = [check for check in failed if check["worst"]]
    given = case["rows"].get("given", {})
    if given.get("differing") and any(check["quantity"] in _OF_ROWS for check in failed):
        yield _on_given_rows(given, failed)
        # A row that one side does not score has no size of error.
        is_one_sided = given["only_r"] or given["only_python"]
        failed = [
            check
            for check in failed
            if check["quantity"] != "class"
            and not (is_one_sided and check["quantity"] in _OF_ROWS and check["error"] == "inf")
        ]
    yield from (_difference(check) for check in failed if check["quantity"].endswith("class"))
    if numeric := [check for check in failed if not check["quantity"].endswith("class")]:
        yield _beyond_limits(numeric)


def cell(value: object) -> str:
    """A cell of a generated row."""
    if value is None:
        return "missing"
    if isinstance(value, int | float) and not isinstance(value, bool):
        return f"{value:,.10g}"
    text = str(value)
    is_legible = text and text == text.strip() and text.isprintable()
    return text if is_legible else repr(text)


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


def _row_of(example: Json) -> str:
    """A row in words. Of a wide one, only the columns that matter."""
    cells = example["row"]
    # Where the columns that matter are not known, more of them are needed to find the row again.
    most = _MOST_CELLS if example["simplified"] else 3 * _MOST_CELLS
    shown = list(cells) if len(cells) <= most else example["columns"][:_MOST_CELLS]
    row = ", ".join(f"{name} = {cell(cells[name])}" for name in shown)
    if len(shown) == len(cells):
        return f"is {row}"
    if not example["simplified"] or len(shown) < len(example["columns"]):
        return f"has {row}, and is whole in the saved report" if row else "is in the saved report"
    return f"is {row}, with typical values elsewhere" if row else "is the typical row"


def _blame(example: Json) -> str:
    names = example["columns"]
    if not example["simplified"]:
        where = f" Look first at {listing(names)}." if names else ""
        return f"It was not made simpler, so not all of it may matter.{where}"
    return f"The difference there depends on {listing(names)}." if names else ""


def _on_search(search: Json) -> Iterator[str]:
    if not search["done"]:
        return
    example = search["example"]
    if example is not None:
        yield (
            f"Generated rows: {search['differing']:,} of {search['rows']:,} differ. The simplest "
            f"{_row_of(example)}. There {_contrast(example['python'], example['r'])}. "
            f"{_blame(example)}"
        ).strip()
    if search["refusal"] and search["refused"]:
        yield f"Of a row that R scores, Python said: {search['refusal']}"


def _on_altered(case: Json) -> Iterator[str]:
    if example := case["altered"]:
        counts = case["rows"]["altered"]
        yield (
            f"Altered rows: {counts['differing']:,} of {counts['total']:,} differ, most often "
            f"given rows with {example['change']}, such as row {example['row']:,}. Their values "
            "are among the report's differences only if your rows are included in it."
        )


def _on_missing_values(missing: Mapping[str, int | str]) -> Iterator[str]:
    if missing["python"] != missing["r"]:
        yield (
            f"Of the {missing['rows']:,} given rows with a missing value, Python scores "
            f"{missing['python']:,} and R scores {missing['r']:,}."
        )


def _on_limitations(case: Json) -> Iterator[str]:
    limited = [check for check in case["checks"] if check["status"] == LIMITATION]
    if limited:
        changed = case["decisions"]["changed"]
        decisions = f" R differs from Python in {plural(changed, 'decision')}." if changed else ""
        yield (
            f"MASS is wrong here on {titles_of(limited)}. Python's values were confirmed "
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
            if check["status"] == FAIL and check["quantity"] not in _SAID_APART
        ]
        if is_suite:
            items += [f"{case['name']}. {_difference(check)}" for check in failed[:1]]
            continue
        items += _differences(case, failed)
        items += [*case["cautions"], *_on_missing_values(case["missing"])]
        items += [*_on_search(case["search"]), *_on_altered(case), *_on_limitations(case)]
    return items
