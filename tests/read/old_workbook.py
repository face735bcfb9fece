"""The least that makes an Excel 97 file: BIFF8 records in a compound file."""

import struct

_SECTOR, _SECTORS = 512, 8  # A stream of 4,096 bytes or more needs no table of small sectors.
_FREE, _END, _TABLE = -1, -2, -3


def _record(kind, content=b""):
    return struct.pack("<HH", kind, len(content)) + content


def _section(kind, *records):
    start = _record(0x809, struct.pack("<HH12x", 0x600, kind))
    return start + b"".join(records) + _record(0x0A)


def _cell(row, column, value):
    place = struct.pack("<HHH", row, column, 0)
    if isinstance(value, str):
        return _record(0x204, place + struct.pack("<HB", len(value), 1) + value.encode("utf-16-le"))
    return _record(0x203, place + struct.pack("<d", value))


def _entry(name, kind, child, first, size):
    spelt = f"{name}\0".encode("utf-16-le")
    links = _FREE, _FREE, child
    return struct.pack("<64sHBB3i36xiQ", spelt, len(spelt), kind, 1, *links, first, size)


def old_workbook(rows):
    def contents(sheet_start):
        return _section(0x05, _record(0x85, struct.pack("<IHBB", sheet_start, 0, 4, 0) + b"data"))

    cells = (_cell(i, j, value) for i, row in enumerate(rows) for j, value in enumerate(row))
    stream = contents(len(contents(0))) + _section(0x10, *cells)
    size = _SECTOR * _SECTORS
    header = struct.pack(
        "<8s16x5H6x9i109i",
        bytes.fromhex("d0cf11e0a1b11ae1"),
        *(0x3E, 3, 0xFFFE, 9, 6),
        *(0, 1, 1, 0, size, _END, 0, _END, 0),
        *(0, *[_FREE] * 108),
    )
    chains = [_TABLE, _END, *range(3, _SECTORS + 2), _END]
    table = struct.pack("<128i", *chains, *[_FREE] * (128 - len(chains)))
    names = _entry("Root Entry", 5, 1, _END, 0) + _entry("Workbook", 2, _FREE, 2, size)
    return header + table + names.ljust(_SECTOR, b"\0") + stream.ljust(size, b"\0")
