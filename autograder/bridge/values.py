"""Messages of plain data: JSON, followed by the bytes of its arrays."""

import importlib
import json
import numbers
import socket
import struct
from collections import deque, namedtuple
from collections.abc import Mapping
from decimal import Decimal
from enum import Enum
from fractions import Fraction
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from autograder.bridge.crossing import Crossing, name_of

AS_THEY_ARE = frozenset({type(None), bool, int, float, str})
_SIZES = struct.Struct("<II")
_LARGEST_MESSAGE_BYTES = 2**29
_COLLECTIONS = {kind.__name__: kind for kind in (list, tuple, set, frozenset, deque)}
_BY_PARTS: dict[type, tuple[str, ...]] = {
    range: ("start", "stop", "step"),
    slice: ("start", "stop", "step"),
    complex: ("real", "imag"),
    Fraction: ("numerator", "denominator"),
}
_BUILT = {kind.__name__: kind for kind in (*_BY_PARTS, Decimal)}
_NUMBER_TYPES = {kind.__name__: kind for kind in (bool, int, float, complex)}


class Broken(BaseException):
    """The other process has gone, or has sent nonsense. No judge's `except` may swallow it."""


class Wire:
    """One end. A value that is not in `AS_THEY_ARE` travels as a list that begins with its tag."""

    def __init__(self, line: socket.socket, crossing: Crossing) -> None:
        self.crossing, self._line, self._reader = crossing, line, line.makefile("rb")
        self._outgoing, self._incoming = bytearray(), b""
        self._records = {name_of(kind): record for kind, record in crossing.records.items()}
        self._dumps = json.JSONEncoder(check_circular=False, separators=(",", ":")).encode

    def send(self, message: list[Any]) -> None:
        text, data = self._dumps(message).encode(), self._outgoing
        self._outgoing = bytearray()
        try:
            self._line.sendall(_SIZES.pack(len(text), len(data)) + text + data)
        except OSError as error:
            raise Broken from error

    def receive(self) -> Any:
        """Decode its values before the next message comes: its bytes are then gone."""
        try:
            text, data = _SIZES.unpack(self._reader.read(_SIZES.size))
            if text + data > _LARGEST_MESSAGE_BYTES:
                raise Broken
            message, self._incoming = json.loads(self._reader.read(text)), self._reader.read(data)
        except (OSError, ValueError, RecursionError, struct.error) as error:
            raise Broken from error
        return message

    def encode(self, value: Any) -> Any:
        kind = type(value)
        if kind in AS_THEY_ARE:
            return value
        if kind is list or kind is tuple:
            return [kind.__name__, *self.encode_all(value)]
        return self.encode_handle(value) or self._encode_data(value) or self.encode_other(value)

    def encode_all(self, values: Any) -> list[Any]:
        return [it if type(it) in AS_THEY_ARE else self.encode(it) for it in values]

    def decode(self, value: Any) -> Any:
        if type(value) is not list:
            return value
        tag, *parts = value
        if tag in _COLLECTIONS:
            return _COLLECTIONS[tag](self.decode_all(parts))
        if tag in _BUILT:
            return _BUILT[tag](*self.decode_all(parts))
        return getattr(self, f"_decode_{tag}")(*parts)

    def decode_all(self, values: list[Any]) -> list[Any]:
        return [self.decode(it) if type(it) is list else it for it in values]

    def encode_handle(self, value: Any) -> list[Any] | None:
        """The encoding of what must not cross by value."""
        raise NotImplementedError

    def encode_other(self, value: Any) -> list[Any]:
        """The encoding of what cannot."""
        raise NotImplementedError

    def encode_array(self, array: NDArray[Any]) -> list[Any]:
        if array.dtype.hasobject or array.dtype.names or array.dtype.kind in "SU":
            return ["objects", array.shape, *self.encode_all(array.ravel().tolist())]
        native = array.astype(array.dtype.newbyteorder("="), copy=False)
        return ["array", native.dtype.name, array.shape, self._with_bytes(native.tobytes())]

    def shared_class(self, name: str, base: type) -> Any:
        """One of the course's own subclasses of `base`, or None."""
        module, _, within = name.partition(":")
        if not self.crossing.shares(module):
            return None
        kind = getattr(importlib.import_module(module), within, None)
        return kind if isinstance(kind, type) and issubclass(kind, base) else None

    def _encode_data(self, value: Any) -> list[Any] | None:
        kind = type(value)
        if isinstance(value, np.ndarray):
            return self.encode_array(np.asarray(value))
        if isinstance(value, np.generic):
            return ["scalar", self.encode_array(np.asarray(value))]
        if isinstance(value, Enum) and self.crossing.shares(kind.__module__):
            return ["enum", name_of(kind), value.name]
        if isinstance(value, tuple) and hasattr(kind, "_fields"):
            return ["named", name_of(kind), kind._fields, *self.encode_all(value)]
        for base, record in self.crossing.records.items():
            if isinstance(value, base):
                return ["record", name_of(base), *self.encode_all(record.parts(value))]
        for tag, base in _COLLECTIONS.items():
            if isinstance(value, base):
                return [tag, *self.encode_all(value)]
        if isinstance(value, Mapping):
            return ["dict", self.encode_all(value), self.encode_all(value.values())]
        if kind in _BY_PARTS:
            return [kind.__name__, *self.encode_all(getattr(value, it) for it in _BY_PARTS[kind])]
        return self._encode_simple(value)

    def _encode_simple(self, value: Any) -> list[Any] | None:
        if isinstance(value, bytes | bytearray | memoryview):
            return ["bytes", self._with_bytes(bytes(value))]
        if isinstance(value, Decimal):
            return ["Decimal", str(value)]
        plain: Any
        for base, plain in ((str, str), (numbers.Integral, int), (numbers.Real, float)):
            if isinstance(value, base):
                return ["plain", plain(value)]
        if isinstance(value, np.dtype):
            return ["dtype", value.name]
        if isinstance(value, type) and issubclass(value, np.generic):
            return ["type", np.dtype(value).name]
        if isinstance(value, type) and value in _NUMBER_TYPES.values():
            return ["type", value.__name__]
        return ["ellipsis"] if value is ... else None

    def _with_bytes(self, data: bytes) -> tuple[int, int]:
        start = len(self._outgoing)
        self._outgoing += data
        return start, len(self._outgoing)

    def _decode_bytes(self, span: list[int]) -> bytes:
        return self._incoming[span[0] : span[1]]

    def _decode_array(self, dtype: str, shape: list[int], span: list[int]) -> NDArray[Any]:
        # `frombuffer` refuses a dtype that holds objects.
        return np.frombuffer(self._decode_bytes(span), str(dtype)).reshape(shape).copy()

    def _decode_objects(self, shape: list[int], *items: Any) -> NDArray[Any]:
        return np.fromiter(self.decode_all(list(items)), object, len(items)).reshape(shape)

    def _decode_scalar(self, array: Any) -> Any:
        return self.decode(array)[()]

    def _decode_dict(self, keys: list[Any], values: list[Any]) -> dict[Any, Any]:
        return dict(zip(self.decode_all(keys), self.decode_all(values), strict=True))

    def _decode_enum(self, name: str, member: str) -> Enum:
        found: Enum = self.shared_class(name, Enum)[member]
        return found

    def _decode_named(self, name: str, fields: list[str], *items: Any) -> Any:
        kind = self.shared_class(name, tuple) or _named_tuple(name, tuple(fields))
        return kind._make(self.decode_all(list(items)))

    def _decode_record(self, name: str, *parts: Any) -> Any:
        return self._records[name].build(*self.decode_all(list(parts)))

    def _decode_plain(self, value: Any) -> Any:
        return value

    def _decode_dtype(self, name: str) -> np.dtype[Any]:
        return np.dtype(str(name))

    def _decode_type(self, name: str) -> type:
        return _NUMBER_TYPES.get(name) or np.dtype(str(name)).type

    def _decode_ellipsis(self) -> Any:
        return ...


@cache
def _named_tuple(name: str, fields: tuple[str, ...]) -> Any:
    return namedtuple(name.rpartition(".")[2].rpartition(":")[2], fields, rename=True)
