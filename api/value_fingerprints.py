"""A digest of Python values, such as priors and the functions among them, that is equal across processes."""

import dis
import hashlib
import os
import sys
from collections import deque
from collections.abc import Iterator, Mapping, Set
from dataclasses import fields, is_dataclass
from functools import partial
from importlib.util import find_spec
from numbers import Number
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any

import jax
import numpy as np

_LIBRARY_DIRECTORIES = {"site-packages", "dist-packages"}
_MAX_DEPTH = 100


def fingerprint_value(value: object) -> str:
    """Covers numbers, arrays, containers, pytrees, and the user's own functions, classes and objects.

    A function counts by its bytecode, its defaults, and the values of the variables that it reads from
    enclosing scopes. Any other object of an installed library counts by its name alone.
    """
    digest = hashlib.sha256()
    for token in _tokenize(value, {}, 0):
        data = token if isinstance(token, bytes) else ascii(token).encode()
        digest.update(f"{len(data)}:".encode())
        digest.update(data)
    return digest.hexdigest()[:16]


def _tokenize(value: Any, visited: dict[int, object], depth: int) -> Iterator[object]:
    """`visited` holds the ancestors of `value`, and every function, class and user's object so far."""
    if isinstance(value, Number | np.bool_):
        yield value.item() if isinstance(value, np.generic) else value
    elif value is None or isinstance(value, str | bytes | range | slice | os.PathLike):
        yield value
    elif id(value) in visited:
        yield "visited", list(visited).index(id(value))
    else:
        visited[id(value)] = value
        children = _list_children(value) if depth < _MAX_DEPTH else []
        yield _get_name(value), len(children)
        for child in children:
            yield from _tokenize(child, visited, depth + 1)
        if not (isinstance(value, FunctionType | type) or _is_user_module(type(value).__module__)):
            del visited[id(value)]


def _list_children(value: Any) -> list[Any]:
    if isinstance(value, jax.Array) and jax.dtypes.issubdtype(value.dtype, jax.dtypes.prng_key):
        return [jax.random.key_data(value)]
    if isinstance(value, type):
        members = {name: member for name, member in vars(value).items() if _is_class_member(name)}
        return [members, value.__bases__] if _is_user_module(value.__module__) else []
    match value:
        case ModuleType():
            return []
        case FunctionType():
            return _list_function_state(value)
        case CodeType():
            return [value.co_code, value.co_names, value.co_consts]
        case MethodType():
            return [value.__func__, value.__self__]
        case staticmethod() | classmethod():
            return [value.__func__]
        case property():
            return [value.fget]
        case partial():
            return [value.func, value.args, value.keywords]
        case Mapping():
            return sorted(value.items(), key=lambda item: ascii(item[0]))
        case Set():
            return sorted(value, key=ascii)
        case list() | tuple() | deque():
            return list(value)
    if hasattr(type(value), "__array__") or hasattr(type(value), "__array_interface__"):
        array = np.ascontiguousarray(value)
        content = array.tolist() if array.dtype.hasobject else hashlib.sha256(array.view(np.uint8)).digest()
        return [str(array.dtype), array.shape, content]
    if not jax.tree_util.all_leaves([value]):  # such as a distribution, without its lazily cached attributes
        return list(jax.tree_util.flatten_one_level(value))
    if is_dataclass(value):
        return [type(value), *(getattr(value, field.name, None) for field in fields(value))]
    if isinstance(value, SimpleNamespace) or _is_user_module(type(value).__module__):
        return [type(value), object.__getstate__(value)]
    return [value.__wrapped__] if hasattr(value, "__wrapped__") else []


def _list_function_state(function: FunctionType) -> list[Any]:
    variables = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        try:
            variables[name] = cell.cell_contents
        except ValueError:  # not assigned yet
            continue
    if not _is_user_module(function.__globals__.get("__name__")):
        return [variables]
    instructions = [*_list_instructions(function.__code__)]
    global_names = {item.argval for item in instructions if item.opname == "LOAD_GLOBAL"}
    attribute_names = {item.argval for item in instructions if item.opname == "LOAD_ATTR"}
    imported_names = {item.argval for item in instructions if item.opname == "IMPORT_NAME"}
    variables |= {name: function.__globals__[name] for name in global_names & function.__globals__.keys()}
    modules = [*variables.items()]
    for name, module in modules:  # grows, so that `package.module.attribute` is reached
        if isinstance(module, ModuleType) and _is_user_module(module.__name__):
            for attribute in sorted(attribute_names & vars(module).keys() - set(name.split("."))):
                variables[f"{name}.{attribute}"] = vars(module)[attribute]
                modules.append((f"{name}.{attribute}", vars(module)[attribute]))
    sources = {name: _read_user_source(name.partition(".")[0]) for name in imported_names if name}
    return [function.__code__, function.__defaults__, function.__kwdefaults__, variables, sources]


def _list_instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _list_instructions(constant)


def _read_user_source(module_name: str) -> bytes | None:
    spec = find_spec(module_name) if _is_user_module(module_name) else None
    if spec and spec.origin and spec.has_location and not _is_library_file(spec.origin):
        return Path(spec.origin).read_bytes()
    return None


def _is_class_member(name: str) -> bool:
    """Leaves out the bookkeeping that Python and libraries attach to a class."""
    return name in ("__call__", "__getattr__", "__getitem__") or not name.startswith(("__", "_abc_"))


def _is_user_module(name: str | None) -> bool:
    package = (name or "").partition(".")[0]
    if package == "bodyprior" or (package in sys.stdlib_module_names and package != "__main__"):
        return False
    return package == "__main__" or not _is_library_file(getattr(sys.modules.get(package), "__file__", None))


def _is_library_file(file_name: str | None) -> bool:
    return file_name is not None and not _LIBRARY_DIRECTORIES.isdisjoint(Path(file_name).parts)


def _get_name(value: Any) -> tuple[str, str]:
    name = getattr(value, "__name__", "") if callable(value) or isinstance(value, ModuleType) else ""
    return type(value).__qualname__, name
