"""Arrow types that Polars cannot hold, or would show as raw storage, as ones that it can."""

import json
import uuid
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa

# pandas counts periods from 1970, as NumPy does in these units.
_PERIOD_UNITS = {"Y": "Y", "A": "Y", "M": "M", "D": "D", "h": "h", "H": "h", "min": "m", "T": "m"}
_PERIOD_UNITS |= {"s": "s", "S": "s", "ms": "ms", "us": "us", "ns": "ns"}
_WEEKDAYS = ["SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT"]


def _period(ordinal: int, frequency: str) -> str:
    """Return a period as pandas prints it."""
    unit, _, anchor = frequency.lstrip("0123456789").partition("-")
    if unit == "Q":
        return f"{1970 + ordinal // 4}Q{ordinal % 4 + 1}"
    if unit == "W":  # Week 1 ends on Sunday, 4 January 1970, or within the next six days.
        last = np.datetime64(7 * ordinal - 4 + _WEEKDAYS.index(anchor or "SUN"), "D")
        return f"{last - 6}/{last}"
    if unit == "B":
        return str(np.busday_offset(np.datetime64(0, "D"), ordinal))
    stamp = np.array(ordinal, f"datetime64[{_PERIOD_UNITS[unit]}]")
    return str(stamp.astype("datetime64[m]") if unit in "hH" else stamp).replace("T", " ")


def _frequency(field: pa.Field) -> str | None:
    """Return the frequency of periods, whose type is known only once pandas is imported."""
    about = field.metadata or {}
    if about.get(b"ARROW:extension:name") == b"pandas.period":
        return json.loads(about[b"ARROW:extension:metadata"])["freq"]
    return getattr(field.type, "freq", None)


def _has_offset(kind: pa.DataType) -> bool:
    return pa.types.is_timestamp(kind) and (kind.tz or "").startswith(("+", "-"))


def _is_binary(kind: pa.DataType) -> bool:
    others = pa.binary(), pa.large_binary(), pa.binary_view()
    return kind in others or pa.types.is_fixed_size_binary(kind)


def plain_type(field: pa.Field) -> pa.DataType:
    kind = field.type
    if _frequency(field) or kind == pa.uuid() or _has_offset(kind):
        return pa.large_string()
    if kind == pa.string_view():  # Arrow cannot take rows of it.
        return pa.large_string()
    if isinstance(kind, pa.BaseExtensionType):
        return plain_type(pa.field("", kind.storage_type))
    if pa.types.is_dictionary(kind) and kind.value_type not in (pa.string(), pa.large_string()):
        return plain_type(pa.field("", kind.value_type))
    if pa.types.is_decimal(kind):
        fits = kind.precision <= 38 and 0 <= kind.scale <= kind.precision  # Polars' limits
        return pa.decimal128(kind.precision, kind.scale) if fits else pa.large_string()
    return pa.float32() if kind == pa.float16() else kind


def plain_schema(stored: pa.Schema) -> pa.Schema:
    odd = set(map(str, stored.types)) - {"double", "large_string"}
    return pa.schema((f.name, plain_type(f)) for f in stored) if odd else stored


def _texts(values: list[Any], spell: Any) -> pa.Array:
    texts = [None if value is None else spell(value) for value in values]
    return pl.Series(texts, dtype=pl.String).to_arrow(compat_level=pl.CompatLevel.oldest())


def plain_cells(cells: pa.Array, field: pa.Field) -> pa.Array:
    if (wanted := plain_type(field)) == cells.type:
        return cells
    if pa.types.is_dictionary(cells.type):
        return plain_cells(cells.dictionary_decode(), field.with_type(cells.type.value_type))
    storage = getattr(cells, "storage", cells)
    if frequency := _frequency(field):
        return _texts(storage.to_pylist(), lambda ordinal: _period(ordinal, frequency))
    if field.type == pa.uuid():
        return _texts(storage.to_pylist(), lambda value: str(uuid.UUID(bytes=value)))
    if _has_offset(cells.type):
        import pyarrow.compute as pc  # slow to import

        clock = pc.local_timestamp(cells)
        return _texts(pl.Series(clock).cast(pl.String).to_list(), lambda text: text + cells.type.tz)
    return storage.cast(wanted)


def plain_batch(stored: pa.RecordBatch) -> pa.RecordBatch:
    if (schema := plain_schema(stored.schema)).types == stored.schema.types:
        return stored
    return pa.record_batch(list(map(plain_cells, stored.columns, stored.schema)), schema=schema)


def _bytes_text(value: bytes) -> str:
    """Return the text that some writers store as bytes, and other bytes in hexadecimal."""
    text = value.decode(errors="surrogateescape")
    return text if text.isprintable() else f"0x{value.hex()}"


def _json_text(value: Any) -> str:
    def spell(inner: Any) -> str:
        return _bytes_text(inner) if isinstance(inner, bytes) else str(inner)

    return json.dumps(value, default=spell, ensure_ascii=False)


def printable(cells: pa.Array) -> pl.Series:
    """Return the cells, as text if a text file or a sheet has no place for their type."""
    kind = cells.type
    if pa.types.is_nested(kind):
        return pl.Series(_texts(cells.to_pylist(), _json_text))
    if _is_binary(kind):
        return pl.Series(_texts(cells.to_pylist(), _bytes_text))
    if pa.types.is_duration(kind):
        return pl.Series(_texts(pl.Series(cells).to_list(), str))
    return pl.Series(cells.dictionary_decode() if pa.types.is_dictionary(kind) else cells)
