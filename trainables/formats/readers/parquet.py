"""Parquet, a batch of rows at a time. Rows are counted from 1."""

import json
import math
from contextlib import suppress
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from trainables.errors import InputError
from trainables.formats.readers.columns import Columns
from trainables.formats.readers.problems import Rows
from trainables.formats.readers.source import Source
from trainables.formats.readers.tables import columns_of


def read_parquet(source: Source, columns: Columns) -> Rows:
    """The rows, with values that JSON can hold."""
    with source.seekable() as stream:
        try:
            file = pq.ParquetFile(stream, buffer_size=2**20, pre_buffer=False)
            schema = file.schema_arrow
            if not columns.is_header(schema.names):
                raise InputError(f"{source.name}: {columns.no_sentence(schema.names)}.")
            columns_of(schema.names, columns, source.name)
            if source.whole:
                groups = map(file.metadata.row_group, range(file.num_row_groups))
                source.check_size(sum(group.total_byte_size for group in groups))
            classes = _class_names(schema)
            awkward = [field.name for field in schema if not _is_json(field.type)]
            batches = file.iter_batches(1024, use_threads=False)
            for number, row in enumerate((row for batch in batches for row in batch.to_pylist()), start=1):
                for name in awkward:
                    row[name] = _as_json(row[name])
                for name, names in classes.items():
                    row[name] = names.get(row[name])
                yield number, row
        except InputError:
            raise
        except (pa.ArrowException, OSError, ValueError, OverflowError) as error:
            raise InputError(f"{source.name} is a damaged or cut-off Parquet file: {error}") from None


def _class_names(schema: pa.Schema) -> dict[str, dict[int, str]]:
    """Hugging Face stores a class as its number, and the names in the file's metadata."""
    with suppress(KeyError, TypeError, ValueError, AttributeError):
        features = json.loads(schema.metadata[b"huggingface"])["info"]["features"]
        numbered = [field.name for field in schema if pa.types.is_integer(field.type)]
        return {name: dict(enumerate(features[name]["names"])) for name in numbered if "names" in features[name]}
    return {}


def _is_json(kind: pa.DataType) -> bool:
    if pa.types.is_nested(kind):
        return all(_is_json(kind.field(index).type) for index in range(kind.num_fields))
    return pa.types.is_integer(kind) or kind in (pa.string(), pa.large_string(), pa.bool_())


def _as_json(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _as_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_as_json(item) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return value if value is None or isinstance(value, str | int) else str(value)
