"""The rows of a training file that have no class."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ldastats._io.files.column_types import ColumnType
from ldastats._io.files.data_file import DataFile
from ldastats._messages import listing, plural
from ldastats.exceptions import InputError, Note


@dataclass(frozen=True)
class Unlabelled:
    """Finds them in a `file`, by the types of the columns that the `response` is made from."""

    file: DataFile
    response: Mapping[str, ColumnType]

    def among(self, values: pd.DataFrame) -> np.ndarray:
        """Which rows have no class, in a part whose columns have their types."""
        return values[list(self.response)].isna().any(axis=1).to_numpy(bool)

    def of_stored(self, stored: pd.DataFrame) -> pd.DataFrame:
        """The rows that have no class, of a part as it is stored."""
        return stored[self.among(self.file.typed(stored, self.response))]

    def note(self) -> Note:
        """How many the fit leaves out. A file that has none is refused."""
        count = sum(int(self.among(part).sum()) for part in self.file.parts(self.response))
        if not count:
            raise InputError(
                f"--classify is for rows with no {listing(self.response)}, and "
                f"{self.file.source.name} has none.",
                "If a mark such as ? stands for an unknown class, give it to --na.",
            )
        return Note(f"Left {plural(count, 'row')} with no class out of the fit, to be classified.")
