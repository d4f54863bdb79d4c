"""Reading a numeric pandas DataFrame with MultiIndex columns from HDF5, with h5py alone.

pandas and PyTables unpickle a file's attributes, which can execute code. Nothing is unpickled here.
"""

import io
import pickletools
from typing import NamedTuple

import h5py
import numpy as np
from jaxtyping import Float

from bodyprior.files.keypoint_records import MAX_BYTE_COUNT

SIGNATURE = b"\x89HDF\r\n\x1a\n"
MAX_DATASET_BYTE_COUNT = 4 * MAX_BYTE_COUNT
"""After decompression."""
type Key = tuple[str, ...]


class Table(NamedTuple):
    row_keys: list[Key]
    column_keys: list[Key]
    values: Float[np.ndarray, "row column"]


def read_table(content: bytes) -> Table:
    """Raises ValueError, whose message names the cause, for a file that cannot be read this way."""
    try:
        with h5py.File(io.BytesIO(content)) as file:
            groups = [item for item in file.values() if item is not None and "pandas_type" in item.attrs]
            if len(groups) != 1:
                raise ValueError(f"it holds {len(groups)} pandas tables, not 1")
            table = _read_table_format(groups[0]) if "table" in groups[0] else _read_fixed_format(groups[0])
    except (OSError, KeyError, IndexError, TypeError, RuntimeError) as error:
        raise ValueError(f"it is damaged or uses an unsupported HDF5 feature: {error}") from None
    if table.values.shape != (len(table.row_keys), len(table.column_keys)):
        raise ValueError("its values do not match its row and column names")
    return table


def _read_table_format(group: h5py.Group) -> Table:
    """`to_hdf(format="table")`, which DeepLabCut uses for predictions."""
    dataset = group["table"]
    rows = _read_dataset(dataset)
    blocks = [name for name in rows.dtype.names or () if name.startswith("values_block_")]
    if not blocks:
        raise ValueError("its table has no block of values")
    column_keys = [key for block in blocks for key in _scan_column_keys(dataset.attrs[f"{block}_kind"])]
    values = np.column_stack([rows[block] for block in blocks]).astype(float)
    return Table([(name,) for name in _decode_names(rows["index"])], column_keys, values)


def _read_fixed_format(group: h5py.Group) -> Table:
    """`to_hdf`'s default, which DeepLabCut uses for labels. Its names are plain datasets."""
    blocks = [f"block{index}" for index in range(min(int(group.attrs["nblocks"]), len(group)))]
    column_keys = [key for block in blocks for key in _read_index(group, f"{block}_items")]
    values = np.column_stack([_read_dataset(group[f"{block}_values"]) for block in blocks]).astype(float)
    return Table(_read_index(group, "axis1"), column_keys, values)


def _read_index(group: h5py.Group, name: str) -> list[Key]:
    if name in group:
        return [(value,) for value in _decode_names(_read_dataset(group[name]))]
    levels = []
    for level in range(int(group.attrs[f"{name}_nlevels"])):
        values = _decode_names(_read_dataset(group[f"{name}_level{level}"]))
        levels.append([values[code] for code in _read_dataset(group[f"{name}_label{level}"])])
    return list(zip(*levels, strict=True))


def _read_dataset(dataset: h5py.Dataset) -> np.ndarray:
    if dataset.dtype.hasobject:
        raise ValueError(f"its dataset {dataset.name} holds pickled objects, which are unsafe to load")
    if dataset.nbytes > MAX_DATASET_BYTE_COUNT:
        raise ValueError(f"its dataset {dataset.name} is larger than {MAX_DATASET_BYTE_COUNT // 10**6} MB")
    return dataset[()]


def _decode_names(values: np.ndarray) -> list[str]:
    return [value.decode() if isinstance(value, bytes) else str(value) for value in values.tolist()]


def _scan_column_keys(attribute: bytes) -> list[Key]:
    """The string literals of a protocol 0 pickle of a list of tuples, grouped by tuple.

    `pickletools.genops` only tokenizes. Any opcode that is not part of such a list is rejected.
    """
    keys: list[Key] = []
    literals: list[str] = []
    memo: dict[object, str] = {}
    for opcode, argument, _ in pickletools.genops(bytes(attribute)):
        match opcode.name:
            case "UNICODE" | "STRING":
                literals.append(str(argument))
            case "PUT" if literals:
                memo[argument] = literals[-1]
            case "GET" if argument in memo:
                literals.append(memo[argument])
            case "TUPLE":
                keys.append(tuple(literals))
                literals = []
            case "MARK" | "LIST" | "PUT" | "APPEND" | "STOP" if not literals:
                pass
            case _:
                raise ValueError("its column names are pickled objects, which are unsafe to load")
    return keys
