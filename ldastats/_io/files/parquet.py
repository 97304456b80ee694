"""A Parquet file, or a folder of them as Spark and Dask write it."""

import re
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from urllib.parse import unquote

import pandas as pd
import pyarrow as pa
from pyarrow import dataset

from ldastats._io.files.source import FileSource
from ldastats._io.files.table import FileTable, numbered
from ldastats.exceptions import InputError

_UNNAMED_INDEX = re.compile(r"__index_level_\d+__|__null_dask_index__")
_PLAIN_WHOLE = re.compile(r"0|-?[1-9]\d*")
_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"

# NumPy's integers have no missing value, and as floats they would lose digits.
_NULLABLE_INTEGERS = {pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype()}


class ParquetTable(FileTable):
    """Only the columns that are asked for are read. A named index is a column, set aside."""

    can_stream = True

    def __init__(self, source: FileSource) -> None:
        super().__init__()
        self._data = _open(source)
        schema = self._data.schema
        indexes = (schema.pandas_metadata or {}).get("index_columns", [])
        # pandas stores an index that counts the rows as its start and step.
        ranges = [index for index in indexes if isinstance(index, dict) and index["name"]]
        self._ranges = {
            str(index["name"]): index
            for index in ranges
            if not source.is_folder and index["name"] not in schema.names
        }
        stored = [name for name in schema.names if not _UNNAMED_INDEX.fullmatch(name)]
        self.names = [*self._ranges, *sorted(stored, key=lambda name: name not in indexes)]
        self.set_aside = [name for name in self.names if name in self._ranges or name in indexes]

    def parts(
        self, names: Sequence[str], as_text: Collection[str], rows: int | None
    ) -> Iterator[pd.DataFrame]:
        done = 0
        for batch in self._batches([name for name in names if name not in self._ranges], rows):
            frame = batch.to_pandas(ignore_metadata=True, types_mapper=_NULLABLE_INTEGERS.get)
            places = pd.RangeIndex(done, done + batch.num_rows)
            frame = frame.reindex(places - done)
            for name, index in self._ranges.items():
                frame[name] = index["start"] + index["step"] * places
            yield numbered(frame, done + 1)
            done += batch.num_rows

    def _batches(self, names: list[str], rows: int | None) -> Iterator[pa.Table | pa.RecordBatch]:
        """The stored rows in order, without reading far ahead."""
        if rows is None:
            yield self._data.to_table(columns=names)
            return
        yield from self._data.to_batches(
            columns=names,
            batch_size=min(rows, 2**31 - 1),
            batch_readahead=0,
            fragment_readahead=0,
            fragment_scan_options=dataset.ParquetFragmentScanOptions(pre_buffer=False),
        )


def _open(source: FileSource) -> dataset.Dataset:
    """The data set. Folders named like `site=a` give a column."""
    readable = source.readable()
    if not isinstance(readable, Path):
        fragment = dataset.ParquetFileFormat().make_fragment(pa.py_buffer(readable.getvalue()))
        return dataset.FileSystemDataset([fragment], fragment.physical_schema, fragment.format)
    path = str(readable.resolve())
    if not source.is_folder:
        return dataset.dataset([path], format="parquet")
    files = sorted(dataset.dataset(path, pa.schema([]), "parquet").files, key=_natural_order)
    if not files:
        raise InputError(f"{source.name} is an empty folder.", "Name a file of data.")
    base = readable.resolve().as_posix()
    hive = _partitioning(files, base)
    data = dataset.dataset(files, format="parquet", partitioning=hive, partition_base_dir=base)
    # Otherwise the first file alone would give the columns and their types.
    schemas = [data.schema, *(fragment.physical_schema for fragment in data.get_fragments())]
    schema = pa.unify_schemas(schemas, promote_options="permissive")
    return dataset.dataset(files, schema, "parquet", partitioning=hive, partition_base_dir=base)


def _partitioning(files: list[str], base: str) -> dataset.Partitioning | str:
    """The columns that the folders name. Where a number would lose a zero, they are levels."""
    found = dataset.dataset(files, format="parquet", partitioning="hive", partition_base_dir=base)
    folders = {name for file in files for name in Path(file).relative_to(base).parent.parts}
    pairs = [unquote(name).partition("=") for name in folders]
    fields = []
    levels = {}
    for field in found.partitioning.schema:
        values = sorted({value for name, _, value in pairs if name == field.name} - {_NO_VALUE})
        is_whole = pa.types.is_integer(field.type)
        if is_whole and not all(map(_PLAIN_WHOLE.fullmatch, values)):
            field = field.with_type(pa.dictionary(pa.int32(), pa.string()))
            levels[field.name] = pa.array(values)
        fields.append(field)
    if not levels:
        return "hive"
    return dataset.partitioning(pa.schema(fields), flavor="hive", dictionaries=levels)


def _natural_order(name: str) -> list[str]:
    """A key that puts part.2 before part.10."""
    return [word.zfill(20) if word.isdecimal() else word for word in re.split(r"(\d+)", name)]
