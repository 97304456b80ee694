"""Whatever a file holds, it ends in a model or an `InputError`, and none of it runs as code."""

import builtins
import copy
import json
import random
import shutil
import sys
from hashlib import sha256

import pytest

import ldastats
from ldastats._data.formula import own_python, tree
from ldastats._io.records.envelope import checksum
from ldastats.exceptions import InputError, LDAStatsError
from tests.formats import cases
from tests.formats.archives import HERE, read_archive
from tests.support import quiet

FILES = {
    version: {
        name: data
        for name, data in read_archive(HERE / f"version_{version}.tar.xz").items()
        if name.endswith(".json")
    }
    for version in (1, 2)
}
ODD_VALUES = [
    *(None, True, False, 0, 1, -1, 2, 999, 10**9, 2**63, 10**400, 0.5, -0.5, 1e-320, 1e299),
    *(float("nan"), float("inf"), "nan", "inf", "", "a", "auto", "t", "mve", "imported", "QDA"),
    *([], {}, [[]], [0], [10**9, 10**9], [0, 10**6], ["a", "a"], [["a"]], {"$float": "nan"}),
    *({"number": "nan"}, {"pairs": [[1, 2]]}, {"$pairs": [[1, 2]]}, {"$type": "Whitener"}),
    *({"name": "print"}, {"constant": 10**200}, {"column": "f"}, {"constant": "text"}),
    {"shape": [0], "order": "C", "values": [], "$array": "f"},
    *("python:apply", "^", "**", "*", "seq", "c", "poly", "bs", "cr", "factor", "round", "list"),
    *("poly(_c0, 999)", "bs(_c0, df=10**9)", "_c0 * 9**9**9", "round(_c0, 10**9)", "_c9"),
    *("(" * 500 + "_c0" + ")" * 500, "-" * 5000 + "_c0", "_c0 + 'a' * 10**10", "print(_c0)"),
]


def places(value):
    """Every container and key. A long list of numbers gives only its first few."""
    keys = list(value) if isinstance(value, dict) else range(len(value))
    for key in keys:
        if isinstance(value[key], dict | list):
            yield from places(value[key])
        elif isinstance(key, int) and key > 1:
            continue
        yield value, key


def mutate(content, generator):
    """Change one field, and say how."""
    every = list(places(content))
    container, key = generator.choice(every)
    draw = generator.random()
    if draw < 0.1:
        del container[key]
        return f"{key} removed"
    if draw < 0.2 and isinstance(container[key], list):
        container[key] = container[key] * 2
        return f"{key} doubled"
    other, other_key = generator.choice(every)
    value = other[other_key] if draw < 0.35 else generator.choice(ODD_VALUES)
    container[key] = copy.deepcopy(value)
    return f"{key} = {value!r:.80}"


def write(record, path):
    path.write_text(json.dumps(record | {"sha256": checksum(record["content"])}))
    return path


def use(path):
    """Load a file and use its model. Returns whether it loaded."""
    with quiet():
        try:
            results = ldastats.load(path)
        except InputError:
            return False
        for action in (
            lambda: results.predict(cases.ROWS, "class"),
            lambda: results.predict(cases.ROWS),
            lambda: results.summary(full=True).as_text(),
            lambda: results.save(path),
        ):
            try:
                action()
            except LDAStatsError:
                continue
    return True


@pytest.fixture(autouse=True)
def no_own_python(monkeypatch):
    def reached(*arguments):
        pytest.fail(f"An untrusted file reached the user's own Python: {arguments!r:.200}")

    monkeypatch.setattr(own_python, "run", reached)
    monkeypatch.setattr(own_python, "look_up", reached)


@pytest.mark.slow
@pytest.mark.parametrize("version", FILES)
def test_a_mutated_file_is_refused_or_works(version, tmp_path):
    generator = random.Random(version)
    loaded = []
    for _ in range(400):
        name = generator.choice(sorted(FILES[version]))
        record = json.loads(FILES[version][name])
        print(name, mutate(record["content"], generator))
        loaded.append(use(write(record, tmp_path / "model.json")))
    assert 20 < sum(loaded) < 380


def test_a_model_that_was_edited_to_run_code_is_refused(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(HERE.parent / "faults" / "edited_model.json", "model.json")
    with pytest.raises(InputError, match="would run code"):
        ldastats.load("model.json")
    assert [path.name for path in tmp_path.iterdir()] == ["model.json"]


COLUMN = {"column": "a"}
OWN_NODES = [
    {"call": "+", "arguments": [COLUMN, {"name": "print"}], "keywords": {}},
    {"call": "scale", "arguments": [COLUMN], "keywords": {"center": {"name": "np"}}},
    *({"call": name, "arguments": [COLUMN], "keywords": {}} for name in (*tree.OWN_PYTHON, "eval")),
]


@pytest.mark.parametrize("node", OWN_NODES)
@pytest.mark.parametrize("field", ["expression", "written"])
@pytest.mark.parametrize("meaning", ["R", "version 1"])
def test_own_python_needs_trust_wherever_it_stands(node, field, meaning, tmp_path):
    for is_response in (False, True):
        record = json.loads(FILES[2]["logit.json"])
        schema = record["content"]["schema"]
        variable = schema["response"] if is_response else schema["design"]["variables"][0]
        variable |= {field: node, "meaning": meaning}
        with pytest.raises(InputError, match=r"would run code|known function"):
            ldastats.load(write(record, tmp_path / "model.json"))


HUGE = "9" * 150


@pytest.mark.parametrize(
    "code",
    [
        f"_c0 + np.power({HUGE}, {HUGE})",
        f"_c0 + np.power([{HUGE}], c({HUGE}))",
        "_c0 + " + "np.square(" * 60 + HUGE + ")" * 60,
        f"_c0 + round({HUGE}, -999999999)",
        "ifelse(_c0 > 1, 'a', 'b') * 99999999999",
        "c('a') * 99999999999 + _c0",
        "poly(poly(_c0, 900, TRUE), 900, TRUE)",
    ],
)
def test_a_huge_request_ends_in_an_error(code, tmp_path):
    record = json.loads(FILES[1]["logit.json"])
    record["content"]["schema"]["design"]["variables"][0]["code"] = code
    with quiet(), pytest.raises(InputError):
        ldastats.load(write(record, tmp_path / "model.json")).predict(cases.ROWS)


def test_an_impossible_count_is_refused(tmp_path):
    record = json.loads(FILES[2]["lda_jackknife.json"])
    record["content"]["estimate"]["moments"]["counts"]["values"][0] = 1e299
    with pytest.raises(InputError, match="count of rows"):
        ldastats.load(write(record, tmp_path / "model.json"))


def test_a_file_cannot_name_a_module_to_import(tmp_path):
    record = json.loads(FILES[2]["logit.json"])
    record["content"]["model"] = "this:s"
    with pytest.raises(InputError, match="no model called"):
        ldastats.load(write(record, tmp_path / "model.json"))
    assert "this" not in sys.modules


@pytest.mark.slow
@pytest.mark.parametrize("version", FILES)
def test_no_text_is_evaluated(version, tmp_path, monkeypatch):
    path = tmp_path / "model.json"

    def score_all():
        for name, data in FILES[version].items():
            if name.startswith(("as_r", "not_r")):
                path.write_bytes(data)
                with quiet():
                    yield ldastats.load(path).predict(cases.ROWS).shape

    shapes = list(score_all())  # the first time also imports whatever is needed
    with monkeypatch.context() as patch:
        for name in ("eval", "exec", "compile"):
            patch.delattr(builtins, name)
        again = list(score_all())
    assert shapes and again == shapes


@pytest.mark.parametrize("depth", [150, 400, 100_000])
@pytest.mark.parametrize("version", FILES)
def test_deep_nesting_is_refused(version, depth, tmp_path):
    record = json.loads(FILES[version]["logit.json"])
    record["content"]["schema"]["classes"] = "DEEP"
    content = json.dumps(record["content"], sort_keys=True)
    deep = "[" * depth + "]" * depth
    record["sha256"] = sha256(content.replace('"DEEP"', deep).encode()).hexdigest()
    (tmp_path / "model.json").write_text(json.dumps(record).replace('"DEEP"', deep))
    with pytest.raises(InputError, match="damaged"):
        ldastats.load(tmp_path / "model.json")
