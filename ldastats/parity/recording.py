"""R's answers on file, with the versions that gave them and fingerprints of the data."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ldastats._io.records import version1
from ldastats._io.records.envelope import Format
from ldastats._io.records.fields import Fields, Record
from ldastats.parity.in_r import Reference, with_log_odds
from ldastats.parity.job import Answers, table

FORMAT = Format("ldastats recording", 2, "Record it again, on a machine with R.")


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


def _answers_record(answers: Answers) -> Record:
    record: Record = {}
    for name, frame in answers.items():
        if name.endswith("class"):
            codes, labels = pd.factorize(frame.iloc[:, 0])
            record[name] = {"codes": codes, "labels": list(labels)}
        elif name != "log_odds":  # which the posteriors give
            rows = None if isinstance(frame.index, pd.RangeIndex) else list(frame.index)
            record[name] = {
                "values": frame.to_numpy(),
                "rows": rows,
                "columns": list(frame.columns),
            }
    return record


def _read_quantity(fields: Fields) -> pd.DataFrame:
    if fields.has("codes"):
        labels = np.array(fields.texts("labels"), dtype=object)
        return table(labels[fields.array("codes", None).astype(int)])
    rows = fields.texts("rows") if fields.has("rows") else None
    return table(fields.array("values", None, None, finite=False), rows, fields.texts("columns"))


def _read_answers(fields: Fields) -> Answers:
    return with_log_odds({name: _read_quantity(fields.part(name)) for name in fields.record})


def _reference_record(reference: Reference) -> Record:
    return {
        "answers": _answers_record(reference.answers),
        "refits": _answers_record(reference.refits),
        "problem": reference.problem,
        "refused": reference.refused,
        "warnings": reference.warnings,
        "code": reference.code,
    }


def _read_reference(fields: Fields) -> Reference:
    return Reference(
        answers=_read_answers(fields.part("answers")),
        refits=_read_answers(fields.part("refits")),
        problem=fields.text("problem"),
        refused=fields.flag("refused"),
        warnings=fields.texts("warnings"),
        code=fields.texts("code"),
    )


def _read_texts(fields: Fields) -> dict[str, str]:
    return {name: fields.text(name) for name in fields.record}


def dumps(recording: Recording) -> str:
    """The text of a recording's file."""
    references = recording.references.items()
    record = {
        "versions": recording.versions,
        "references": {case: _reference_record(reference) for case, reference in references},
        "columns": recording.columns,
        "settings": recording.settings,
        "limitations": recording.limitations,
    }
    return FORMAT.dumps(record)


def loads(data: bytes, name: str) -> Recording:
    """A recording of any version."""
    version, content = FORMAT.loads(data, name)
    with FORMAT.reading(name):
        fields = Fields(version1.decoded(content) if version == 1 else content)
        references, columns = fields.part("references"), fields.part("columns")
        return Recording(
            versions=_read_texts(fields.part("versions")),
            references={case: _read_reference(references.part(case)) for case in references.record},
            columns={case: _read_texts(columns.part(case)) for case in columns.record},
            settings=_read_texts(fields.part("settings")),
            limitations=fields.texts("limitations") if fields.has("limitations") else (),
        )
