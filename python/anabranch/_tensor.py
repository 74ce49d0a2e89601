"""Eager tensors, and running an op on them."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from anabranch import _dtypes, _native
from anabranch._dtypes import Array
from anabranch._op_def import OpDef, op_def


class Scope(threading.local):
    def __init__(self) -> None:
        self.devices: list[str] = []


scope = Scope()


@cache
def context() -> _native.Context:
    return _native.Context(1, 0)


def _operator(op: str, is_reflected: bool = False) -> Callable[[Operand, Any], Tensor]:
    def apply(self: Operand, other: Any) -> Tensor:
        return run_one(op, other, self) if is_reflected else run_one(op, self, other)

    return apply


class Operand:
    """What tensors and variables have in common."""

    # Makes NumPy leave `array + tensor` to us.
    __array_priority__ = 100

    def read(self) -> Tensor:
        raise NotImplementedError

    @property
    def dtype(self) -> np.dtype[Any]:
        return _dtypes.to_numpy(self.read().handle.dtype)

    @property
    def shape(self) -> tuple[int | None, ...]:
        """None is a size that differs between a parallel tensor's components."""
        return tuple(None if size < 0 else size for size in self.read().handle.shape)

    @property
    def device(self) -> str:
        return self.read().handle.device

    def numpy(self) -> Array:
        """A copy. `numpy.asarray` gives a read-only view."""
        return np.array(self.read().handle.array())

    def astype(self, dtype: DTypeLike) -> Tensor:
        return run_one("Cast", self, DstT=dtype)

    def reshape(self, *shape: int) -> Tensor:
        return run_one("Reshape", self, np.array(shape, np.int64).ravel())

    def sum(self, axis: int | Sequence[int] | None = None, keepdims: bool = False) -> Tensor:
        return self._reduce("Sum", axis, keepdims)

    def mean(self, axis: int | Sequence[int] | None = None, keepdims: bool = False) -> Tensor:
        return self._reduce("Mean", axis, keepdims)

    def _reduce(self, op: str, axis: int | Sequence[int] | None, keepdims: bool) -> Tensor:
        axes = range(len(self.shape)) if axis is None else axis
        return run_one(op, self, np.array(axes, np.int32), keep_dims=keepdims)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        view = self.read().handle.array()
        view.flags.writeable = False
        return np.array(view, dtype) if copy else np.asarray(view, dtype)

    def __dlpack__(self, *, stream: None = None, copy: bool | None = None, **_: object) -> object:
        return (constant(self.numpy()) if copy else self.read()).handle.to_capsule()

    def __dlpack_device__(self) -> tuple[int, int]:
        return 1, 0

    def __getitem__(self, index: Any) -> Tensor:
        masks = dict.fromkeys(("begin", "end", "ellipsis", "new_axis", "shrink_axis"), 0)
        bounds = []
        for place, item in enumerate(index if isinstance(index, tuple) else (index,)):
            if isinstance(item, slice):
                flags = ["begin"] * (item.start is None) + ["end"] * (item.stop is None)
                bounds.append(
                    (item.start or 0, item.stop or 0, 1 if item.step is None else item.step)
                )
            elif item is None or item is ...:
                flags = ["new_axis" if item is None else "ellipsis"]
                bounds.append((0, 0, 1))
            elif isinstance(item, int | np.integer):
                flags = ["shrink_axis"]
                bounds.append((item, item + 1, 1))
            else:
                raise TypeError("index with integers, slices, None or ..., or use ops.GatherV2")
            for flag in flags:
                masks[flag] |= 1 << place
        begin, end, strides = np.array(bounds, np.int64).reshape(-1, 3).T
        attrs = {f"{flag}_mask": mask for flag, mask in masks.items()}
        return run_one("StridedSlice", self, begin, end, strides, **attrs)

    def __len__(self) -> int:
        if not self.shape or self.shape[0] is None:
            raise TypeError(f"a tensor of shape {self.shape} has no length")
        return self.shape[0]

    def __iter__(self) -> Iterator[Tensor]:
        return (self[row] for row in range(len(self)))

    def __bool__(self) -> bool:
        return bool(self.numpy())

    def __int__(self) -> int:
        return int(self.numpy().item())

    def __float__(self) -> float:
        return float(self.numpy().item())

    def __neg__(self) -> Tensor:
        return run_one("Neg", self)

    def __abs__(self) -> Tensor:
        return run_one("Abs", self)

    def __invert__(self) -> Tensor:
        return run_one("LogicalNot" if self.dtype == bool else "Invert", self)

    def _floating(self) -> Operand:
        return self.astype(np.float64) if self.dtype.kind in "iu" else self

    def __truediv__(self, other: Any) -> Tensor:
        return run_one(
            "RealDiv", self._floating(), other._floating() if isinstance(other, Operand) else other
        )

    def __rtruediv__(self, other: Any) -> Tensor:
        return run_one("RealDiv", other, self._floating())

    def __and__(self, other: Any) -> Tensor:
        return run_one("LogicalAnd" if self.dtype == bool else "BitwiseAnd", self, other)

    def __or__(self, other: Any) -> Tensor:
        return run_one("LogicalOr" if self.dtype == bool else "BitwiseOr", self, other)

    __add__, __radd__ = _operator("AddV2"), _operator("AddV2", True)
    __sub__, __rsub__ = _operator("Sub"), _operator("Sub", True)
    __mul__, __rmul__ = _operator("Mul"), _operator("Mul", True)
    __floordiv__, __rfloordiv__ = _operator("FloorDiv"), _operator("FloorDiv", True)
    __mod__, __rmod__ = _operator("FloorMod"), _operator("FloorMod", True)
    __pow__, __rpow__ = _operator("Pow"), _operator("Pow", True)
    __matmul__, __rmatmul__ = _operator("BatchMatMulV2"), _operator("BatchMatMulV2", True)
    __lt__, __le__ = _operator("Less"), _operator("LessEqual")
    __gt__, __ge__ = _operator("Greater"), _operator("GreaterEqual")
    __eq__, __ne__ = _operator("Equal"), _operator("NotEqual")  # type: ignore[assignment]


class Tensor(Operand):
    """An array that never changes, on a CPU or on a parallel device. `constant` makes one."""

    def __init__(self, handle: _native.Handle) -> None:
        self.handle = handle

    def read(self) -> Tensor:
        return self

    def __repr__(self) -> str:
        values = self.handle.summary().decode(errors="backslashreplace")
        return f"<anabranch.Tensor {self.dtype}{list(self.shape)} {values}>"


def constant(value: Any, dtype: DTypeLike | None = None) -> Tensor:
    """A copy of the value. Inside `with` a parallel device, each component has it."""
    return to_tensor(
        value,
        0 if dtype is None else _dtypes.to_number(dtype),
        device_for([]),
        "the value",
        casts=True,
    )


def from_dlpack(value: Any) -> Tensor:
    """Shares the memory of another library's array, unless its strides are not compact."""
    capsule = value
    if hasattr(value, "__dlpack__"):
        try:
            # Only this version can say that memory is read-only, and so can lend such memory.
            capsule = value.__dlpack__(max_version=(1, 0))
        except TypeError:
            if isinstance(value, np.ndarray) and not value.flags.writeable:
                return constant(value)
            capsule = value.__dlpack__()
    return Tensor(_native.Handle.from_capsule(capsule, context()))


def device_for(values: Iterable[object]) -> str:
    """The parallel device that an op on these belongs to, or nothing."""
    devices = (value.handle.device for value in values if isinstance(value, Tensor))
    return next(
        (name for name in devices if ":CUSTOM:" in name), scope.devices[-1] if scope.devices else ""
    )


def to_tensor(value: object, dtype: int, device: str, what: str, casts: bool = False) -> Tensor:
    """A tensor stays as it is. Anything else gets the dtype, unless that is zero."""
    if isinstance(value, Operand):
        tensor = value.read()
    else:
        array = (
            _dtypes.convert(value, _dtypes.to_numpy(dtype), what)
            if dtype
            else _dtypes.natural(value)
        )
        attrs = {"value": array, "dtype": _dtypes.to_number(array.dtype)}
        tensor = Tensor(
            context().execute("Const", [], attrs, device, 1)[0] if device else _native.Handle(array)
        )
        casts = _dtypes.has_stand_in(dtype)
    if casts and dtype:
        return Tensor(context().execute("Cast", [tensor.handle], {"DstT": dtype}, "", 1)[0])
    return tensor


def _name_inputs(
    op: str, definition: OpDef, given: Sequence[object], attrs: dict[str, Any]
) -> list[Any]:
    """Moves the inputs that were given by name out of `attrs`."""
    later = [parameter.name for parameter in definition.inputs[len(given) :]]
    if len(given) > len(definition.inputs) or not attrs.keys() >= set(later):
        names = ", ".join(parameter.name for parameter in definition.inputs)
        raise TypeError(f"{op} takes the inputs ({names}), but {len(given)} were given in order")
    return [*given, *map(attrs.pop, later)]


def run(op: str, /, *given: object, **attrs: Any) -> list[Tensor]:
    definition = op_def(op)
    values = _name_inputs(op, definition, given, attrs)
    for name in definition.type_attrs & attrs.keys():
        many = isinstance(attrs[name], list | tuple)
        attrs[name] = (
            list(map(_dtypes.to_number, attrs[name])) if many else _dtypes.to_number(attrs[name])
        )
    groups = [
        [
            item.read() if isinstance(item, Operand) else item
            for item in (value if parameter.list_attr else [value])
        ]
        for parameter, value in zip(definition.inputs, values, strict=True)
    ]

    # Plain values take the dtype of the tensors that share their type attribute.
    types = {name: attrs[name] for name in definition.type_attrs & attrs.keys()}
    for parameter, group in zip(definition.inputs, groups, strict=True):
        for item in group:
            if isinstance(item, Tensor) and parameter.type_attr:
                types.setdefault(parameter.type_attr, item.handle.dtype)
    device = device_for(item for group in groups for item in group)
    inputs: list[_native.Handle | list[_native.Handle]] = []
    for parameter, group in zip(definition.inputs, groups, strict=True):
        handles = []
        for item in group:
            dtype = parameter.dtype or types.get(parameter.type_attr, 0)
            handles.append(to_tensor(item, dtype, device, f"'{parameter.name}' of {op}").handle)
            if parameter.type_attr:
                types.setdefault(parameter.type_attr, handles[-1].dtype)
        inputs.append(handles if parameter.list_attr else handles[0])

    lengths = [
        attrs.get(output.list_attr, sum(map(len, groups))) if output.list_attr else 1
        for output in definition.outputs
    ]
    most = sum(len(length) if isinstance(length, list) else length for length in lengths)
    return list(map(Tensor, context().execute(op, inputs, attrs, device, max(most, 0))))


def run_one(op: str, /, *given: object, **attrs: Any) -> Tensor:
    return run(op, *given, **attrs)[0]
