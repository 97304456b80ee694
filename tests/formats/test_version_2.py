"""Version 2 files stay readable, a pickle names only public classes, and the manual is complete."""

import io
import json
import pickle
import re

import pytest

import ldastats
from ldastats._io.records.envelope import as_json
from tests.formats import cases, make
from tests.formats.answers import changes
from tests.formats.archives import HERE, read_archive, write_file
from tests.support import quiet

KEPT = read_archive(HERE / "version_2.tar.xz")
# A pickle of the libraries' own objects is promised only under the same versions of them.
ENDINGS = (".json", ".pickle") if json.loads(KEPT["libraries"]) == make.libraries() else (".json",)
PICKLED = [name for name in make.FEW if name not in cases.R_MODELS]
MAKERS = cases.MODELS | cases.FORMULAS | cases.OTHERS


@pytest.mark.parametrize("name", [name for name in KEPT if name.endswith(ENDINGS)])
def test_a_kept_file_gives_its_answers(name, tmp_path):
    with quiet():
        if name.endswith(".json"):
            path = write_file(KEPT, name, tmp_path)
            subject = ldastats.load(path, trusted=True, context=cases.CONTEXT)
        else:
            subject = pickle.loads(KEPT[name])
    assert not changes(subject, json.loads(KEPT[f"{name}.answers"]))


@pytest.mark.parametrize("name", [*PICKLED, "lda_chunks", "lda_dask", "sklearn_pipeline"])
def test_a_pickle_names_nothing_of_ours_but_public_classes(name):
    named = set()

    class Reader(pickle.Unpickler):
        def find_class(self, module, name):
            if module.startswith("ldastats"):
                named.add(name)
            return super().find_class(module, name)

    with quiet():
        Reader(io.BytesIO(pickle.dumps(MAKERS[name]()))).load()
    assert named
    assert named <= {*ldastats.models.__all__, *ldastats.sklearn.__all__}


def field_names(value):
    """The keys of a record, at every depth. A call's keywords are its function's, not fields."""
    if isinstance(value, dict):
        yield from value
        inner = [list(item.values()) if key == "keywords" else item for key, item in value.items()]
        yield from field_names(inner)
    elif isinstance(value, list):
        for item in value:
            yield from field_names(item)


def test_the_manual_names_every_stored_field(tmp_path):
    records = [json.loads(data) for name, data in KEPT.items() if name.endswith(".json")]
    with quiet():
        for name in [*cases.MODELS, "as_r_0", "as_r_3", "as_r_33", "own_1"]:
            results = MAKERS[name]()
            results.save(tmp_path / "model.json")
            records.append(json.loads((tmp_path / "model.json").read_text()))
            records += [results.__getstate__(), results.model.__getstate__() | {"attributes": {}}]
            records[-1]["training"]["context"] = {}
        records.append(cases.partly_fitted("QDAClassifier").__getstate__()["_tally"])
    page = (HERE.parents[1] / "docs" / "formats.md").read_text("utf-8")
    assert set(field_names(as_json(records))) <= set(re.findall(r"`([^`\n]+)`", page))
