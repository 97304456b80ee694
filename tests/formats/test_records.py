"""A pickle of a model names only public classes, and the manual names every stored field."""

import io
import json
import pickle
import re

import pytest

import ldastats
from ldastats._io.records.envelope import as_json
from tests.formats import cases
from tests.formats.archives import HERE, read_archive
from tests.support import quiet

KEPT = read_archive(HERE / "version_2.tar.xz")
MAKERS = cases.MODELS | cases.MODELS_SINCE_2 | cases.FORMULAS | cases.OTHERS | cases.WITH_LIBRARIES
PICKLED = ["lda_jackknife", "lda_groups_tuned", "lda_selected", "lda_chunks", "lda_dask", "own_1"]
PICKLED += ["qda_pooled", "logit_separated", "least_squares", "perceptron", "unfitted_lda"]
PICKLED += ["sklearn_partial_qda", "sklearn_pipeline"]


@pytest.mark.parametrize("name", PICKLED)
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
    records = [json.loads(KEPT[f"{name}.json"]) for name in cases.R_MODELS]
    with quiet():
        for name in [*PICKLED[:10], "lda_shrunk", "as_r_0", "as_r_3", "as_r_33"]:
            results = MAKERS[name]()
            results.save(tmp_path / "model.json", include_rows=True)
            records.append(json.loads((tmp_path / "model.json").read_text()))
            records += [results.__getstate__(), results.model.__getstate__() | {"attributes": {}}]
            records[-1]["training"]["context"] = {}
        records.append(cases.partly_fitted("QDAClassifier").__getstate__()["_tally"])
    page = (HERE.parents[1] / "docs" / "formats.md").read_text("utf-8")
    likewise = re.compile(r"^\w+(?= (effective rows|group effects by class)$)")
    names = {likewise.sub("training", name) for name in field_names(as_json(records))}
    assert names <= set(re.findall(r"`([^`\n]+)`", page))
