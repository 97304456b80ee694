"""R's answers on file, with the versions that gave them and fingerprints of the data.

The format is what `_pack` and `Recording` hold: changing either needs a new version, and a
migration here from each older one.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ldastats._data import storage
from ldastats.exceptions import InputError
from ldastats.parity.in_r import Reference, with_log_odds
from ldastats.parity.job import Answers, table

_KIND, _VERSION = "ldastats recording", 1
_REMEDY = "Record it again, on a machine with R."


@dataclass(frozen=True)
class Recording:
    """For each named case: R's reference, and the fingerprint of each data column.

    For a user's model, `limitations` names the quantities on which MASS was shown to be wrong.
    """

    versions: dict[str, str]
    references: dict[str, Reference]
    columns: dict[str, dict[str, str]]
    settings: dict[str, str]
    limitations: tuple[str, ...] = ()


def _pack(answers: Answers) -> dict[str, Any]:
    packed = {}
    for name, frame in answers.items():
        if name.endswith("class"):
            codes, labels = pd.factorize(frame.iloc[:, 0])
            packed[name] = {"codes": codes, "labels": list(labels)}
        elif name != "log_odds":
            rows = None if isinstance(frame.index, pd.RangeIndex) else list(frame.index)
            packed[name] = {
                "values": frame.to_numpy(),
                "rows": rows,
                "columns": list(frame.columns),
            }
    return packed


def _unpack(packed: dict[str, Any]) -> Answers:
    return with_log_odds(
        {
            name: table(np.array(part["labels"], dtype=object)[part["codes"]])
            if "codes" in part
            else table(**part)
            for name, part in packed.items()
        }
    )


def dumps(recording: Recording) -> str:
    references = {
        name: vars(reference)
        | {"answers": _pack(reference.answers), "refits": _pack(reference.refits)}
        for name, reference in recording.references.items()
    }
    return storage.dumps(_KIND, _VERSION, vars(recording) | {"references": references})


def loads(data: bytes, name: str) -> Recording:
    content = storage.loads(data, name, _KIND, _VERSION, {}, _REMEDY)
    try:
        references = {
            case: Reference(
                **part | {"answers": _unpack(part["answers"]), "refits": _unpack(part["refits"])}
            )
            for case, part in content["references"].items()
        }
        return Recording(**content | {"references": references})
    except (LookupError, TypeError, ValueError, AttributeError):
        raise InputError(f"{name} is damaged: it does not hold R's answers. {_REMEDY}") from None
