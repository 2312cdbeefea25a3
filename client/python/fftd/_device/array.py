"""The public device array."""

import math
from collections.abc import Callable, Collection, Iterator
from typing import Any, NoReturn

import numpy as np
from numpy.typing import DTypeLike

from .. import _spec
from .._errors import InvalidError
from .._spec import Array, OnDevice, Shape
from . import arithmetic, layout
from .arithmetic import BOOL, OPERATIONS, DType
from .evaluator import Evaluator
from .layout import Layout
from .value import Value

Axes = int | tuple[int, ...] | None
_KNOWN_OPERANDS = (bool, int, float, complex, np.ndarray)
# NumPy's functions, which functions.py fills in.
FUNCTIONS: dict[Callable[..., Any], Callable[..., Any]] = {}


def unsupported(name: str) -> TypeError:
    return TypeError(
        f"{name} is not supported for device arrays; numpy.asarray() fetches one to the host"
    )


def operand(evaluator: Evaluator, x: Any) -> Any:
    """The caller holds the evaluator's lock."""
    if isinstance(x, DeviceArray):
        if x._evaluator is not evaluator:
            x._evaluator.dispatcher.link.get()  # its own error says more
            raise InvalidError("the device arrays belong to different clients")
        return x._value
    return x if type(x) in _KNOWN_OPERANDS else host_array(x)


def host_array(x: Any) -> Array:
    if isinstance(x, np.ma.MaskedArray):
        raise TypeError("the mask of a masked array would be ignored; fill it first")
    if isinstance(x, list | tuple) and _has_device_array(x):
        raise TypeError("a list of device arrays would be fetched; join them with numpy.stack")
    return np.asarray(x)


def _has_device_array(items: list[Any] | tuple[Any, ...]) -> bool:
    return any(
        _has_device_array(each) if isinstance(each, list | tuple) else isinstance(each, OnDevice)
        for each in items
    )


def evaluator_of(*operands: Any) -> Evaluator:
    for each in operands:
        if isinstance(each, DeviceArray):
            return each._evaluator
    raise TypeError("one of the operands must be a device array")


def apply(name: str, *operands: Any, out: "DeviceArray | None" = None) -> "DeviceArray":
    """One of OPERATIONS."""
    evaluator = evaluator_of(*operands, out)
    with evaluator.lock:
        values = [operand(evaluator, each) for each in operands]
        if not any(type(each) is Value for each in values):
            return _store(evaluator, getattr(np, name)(*values), out)
        value = OPERATIONS[name](evaluator, *values)
        if out is None:
            return DeviceArray(evaluator, value, is_result=True)
        return _store(evaluator, value, out)


def _store(evaluator: Evaluator, result: Any, out: "DeviceArray | None") -> "DeviceArray":
    assert out is not None
    if result.dtype != out.dtype and not np.can_cast(result.dtype, out.dtype, "same_kind"):
        raise TypeError(f"cannot convert the result from {result.dtype} to {out.dtype}")
    arithmetic.check_fits(result.shape, out.shape)
    out._check_writeable()
    target = operand(evaluator, out)
    if (
        isinstance(result, Value)
        and result.shape == out.shape
        and evaluator.is_better_replaced(target)
    ):
        out._value = arithmetic.cast(evaluator, result, out.dtype)
        if target.place:
            evaluator.track(out)
    else:
        arithmetic.assign(evaluator, target, result)
    return out


def _unary(name: str) -> Callable[["DeviceArray"], "DeviceArray"]:
    operation = OPERATIONS[name]

    def method(self: "DeviceArray") -> "DeviceArray":
        evaluator = self._evaluator
        with evaluator.lock:
            return DeviceArray(evaluator, operation(evaluator, self._value), is_result=True)

    return method


Binary = Callable[["DeviceArray", Any], "DeviceArray"]


def _binary(name: str) -> Binary:
    operation = OPERATIONS[name]

    def method(self: "DeviceArray", other: Any) -> "DeviceArray":
        evaluator = self._evaluator
        with evaluator.lock:
            value = operation(evaluator, self._value, operand(evaluator, other))
            return DeviceArray(evaluator, value, is_result=True)

    return method


def _operators(name: str) -> tuple[Binary, Binary, Binary]:
    """The plain one, the reflected one, and the one in place."""
    return (
        _binary(name),
        lambda self, other: apply(name, other, self),
        lambda self, other: apply(name, self, other, out=None if self._is_scalar else self),
    )


def _reduction(name: str) -> Callable[..., "DeviceArray"]:
    def method(self: "DeviceArray", axis: Axes = None, *, keepdims: bool = False) -> "DeviceArray":
        evaluator = self._evaluator
        with evaluator.lock:
            value = arithmetic.reduce(evaluator, name, self._value, axis, keepdims)
            return DeviceArray(evaluator, value, is_result=True)

    return method


_sum, _mean = _reduction("sum"), _reduction("mean")


class DeviceArray(OnDevice):
    """An array that stays with the daemon, from fftd.to_device() or fftd.zeros().

    It works like a NumPy array, but calls do not wait. Only numpy.asarray(), item(), float(),
    complex(), int() and bool() fetch it, and raise the first error of the jobs that made it.
    """

    __module__ = "fftd"
    __slots__ = ("__weakref__", "_evaluator", "_is_scalar", "_value")

    def __init__(self, evaluator: Evaluator, value: Value, is_result: bool = False) -> None:
        self._evaluator, self._value = evaluator, value
        # NumPy gives a scalar for a result without dimensions, and += makes a new one of those.
        self._is_scalar = is_result and not value.shape
        if not value.place:
            evaluator.track(self)

    @property
    def shape(self) -> Shape:
        return self._value.shape

    @property
    def dtype(self) -> DType:
        return self._value.dtype

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def itemsize(self) -> int:
        return self.dtype.itemsize

    @property
    def nbytes(self) -> int:
        return self.size * self.itemsize

    def __repr__(self) -> str:
        return f"<fftd.DeviceArray {self.dtype} {self.shape}>"

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("an array of no dimensions has no length")
        return self.shape[0]

    def __iter__(self) -> Iterator["DeviceArray"]:
        return map(self.__getitem__, range(len(self)))

    def __contains__(self, item: object) -> NoReturn:
        raise unsupported("`in`")

    def __reduce__(self) -> NoReturn:
        raise unsupported("pickling")

    # Fetching

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        if copy is False:
            raise ValueError("a device array cannot be fetched without a copy")
        return np.asarray(self._evaluator.fetch(self), dtype)

    def item(self) -> Any:
        if self.size != 1:
            raise ValueError(f"only one element can be a Python scalar, and this has {self.size}")
        return self.__array__().item()

    def __bool__(self) -> bool:
        return bool(self.item())

    def __int__(self) -> int:
        return int(self.item())

    def __float__(self) -> float:
        return float(self.item())

    def __complex__(self) -> complex:
        return complex(self.item())

    # Arithmetic

    __add__, __radd__, __iadd__ = _operators("add")
    __sub__, __rsub__, __isub__ = _operators("subtract")
    __mul__, __rmul__, __imul__ = _operators("multiply")
    __truediv__, __rtruediv__, __itruediv__ = _operators("divide")
    __pow__, __rpow__, __ipow__ = _operators("power")
    __and__, __rand__, __iand__ = _operators("bitwise_and")
    __or__, __ror__, __ior__ = _operators("bitwise_or")
    __xor__, __rxor__, __ixor__ = _operators("bitwise_xor")
    __lt__, __le__ = _binary("less"), _binary("less_equal")
    __gt__, __ge__ = _binary("greater"), _binary("greater_equal")
    __eq__ = _binary("equal")  # type: ignore[assignment]
    __ne__ = _binary("not_equal")  # type: ignore[assignment]
    __hash__ = None  # type: ignore[assignment]
    __neg__, __pos__ = _unary("negative"), _unary("positive")
    __abs__, __invert__ = _unary("absolute"), _unary("invert")
    max, min = _reduction("max"), _reduction("min")

    def sum(
        self, axis: Axes = None, dtype: DTypeLike | None = None, *, keepdims: bool = False
    ) -> "DeviceArray":
        return _sum(self if dtype is None else self.astype(dtype), axis, keepdims=keepdims)

    def mean(
        self, axis: Axes = None, dtype: DTypeLike | None = None, *, keepdims: bool = False
    ) -> "DeviceArray":
        return _mean(self if dtype is None else self.astype(dtype), axis, keepdims=keepdims)

    def any(self, axis: Axes = None, *, keepdims: bool = False) -> "DeviceArray":
        return self.astype(BOOL).max(axis, keepdims=keepdims)

    def all(self, axis: Axes = None, *, keepdims: bool = False) -> "DeviceArray":
        return self.astype(BOOL).min(axis, keepdims=keepdims)

    def clip(self, min: Any = None, max: Any = None) -> "DeviceArray":
        above = self.copy() if min is None else apply("maximum", self, min)
        return above if max is None else apply("minimum", above, max)

    def conj(self) -> "DeviceArray":
        return apply("conjugate", self) if self.dtype.kind == "c" else self

    conjugate = conj

    @property
    def real(self) -> "DeviceArray":
        return _Part(self, "real") if self.dtype.kind == "c" else self

    @property
    def imag(self) -> "DeviceArray":
        return _Part(self, "imag")

    def astype(self, dtype: DTypeLike, *, copy: bool = True) -> "DeviceArray":
        evaluator, wanted = self._evaluator, np.dtype(dtype)
        if not copy and wanted == self.dtype:
            return self
        with evaluator.lock:
            value = arithmetic.cast(evaluator, self._value, wanted)
            return DeviceArray(evaluator, value, self._is_scalar)

    def copy(self) -> "DeviceArray":
        return self.astype(self.dtype)

    __copy__ = copy

    def __deepcopy__(self, memo: object) -> "DeviceArray":
        return self.copy()

    # Views and assignment

    def _layout(self) -> Layout:
        """A pending array will be contiguous."""
        value = self._value
        return value.place.layout if value.place else layout.contiguous(value.shape)

    def _view(self, taken: Layout) -> "DeviceArray":
        evaluator = self._evaluator
        with evaluator.lock:
            return DeviceArray(evaluator, evaluator.view(self._value, taken))

    def _check_writeable(self) -> None:
        pass

    def __getitem__(self, index: Any) -> "DeviceArray":
        view = self._view(layout.indexed(self._layout(), index))
        if view.shape:
            return view
        # One element is a scalar in NumPy, which later writes do not change.
        items = index if isinstance(index, tuple) else (index,)
        view._is_scalar = not any(item is Ellipsis for item in items)
        return view.copy() if view._is_scalar else view

    def __setitem__(self, index: Any, source: Any) -> None:
        self._check_writeable()
        evaluator, taken = self._evaluator, layout.indexed(self._layout(), index)
        if 0 not in taken.shape:
            with evaluator.lock:
                target = evaluator.view(self._value, taken)
                arithmetic.assign(evaluator, target, operand(evaluator, source))

    def fill(self, value: Any) -> None:
        self[...] = value

    def transpose(self, *axes: Any) -> "DeviceArray":
        given = axes[0] if len(axes) == 1 else axes or None
        order = layout.axis_numbers(given, self.ndim)[:: -1 if given is None else 1]
        if len(order) != self.ndim:
            raise ValueError(f"the axes {given} do not match {self.ndim} dimensions")
        return self._view(layout.transposed(self._layout(), order))

    @property
    def T(self) -> "DeviceArray":
        return self.transpose()

    def reshape(self, *shape: Any) -> "DeviceArray":
        given = shape[0] if len(shape) == 1 else shape
        sizes = _spec.sizes(given)
        if math.prod(sizes) != self.size or min(sizes, default=1) < 0:
            sizes = np.broadcast_to(0, self.shape).reshape(sizes).shape
        taken = layout.reshaped(self._layout(), sizes)
        return self._view(taken) if taken else self.copy().reshape(sizes)

    def ravel(self) -> "DeviceArray":
        is_contiguous = self._layout().strides == layout.contiguous(self.shape).strides
        return (self if is_contiguous else self.copy()).reshape(self.size)

    # NumPy's protocols

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        name = ufunc.__name__
        if method != "__call__":
            raise unsupported(f"{name}.{method}")
        if name not in OPERATIONS or getattr(np, name) is not ufunc:
            raise unsupported(name)
        (out,) = options.pop("out", (None,))
        if options:
            raise unsupported(f"{name} with `{next(iter(options))}`")
        if out is not None and not isinstance(out, DeviceArray):
            raise unsupported(f"{name} into a NumPy array")
        return apply(name, *inputs, out=out)

    def __array_function__(
        self,
        function: Callable[..., Any],
        types: Collection[type],
        arguments: tuple[Any, ...],
        options: dict[str, Any],
    ) -> Any:
        if function not in FUNCTIONS:
            raise unsupported(f"{function.__module__}.{function.__name__}")
        return FUNCTIONS[function](*arguments, **options)


class _Part(DeviceArray):
    """An array's real or imaginary parts, taken anew at each use, since a view keeps its type."""

    __slots__ = ("_name", "_whole")

    def __init__(self, whole: DeviceArray, name: str) -> None:
        self._evaluator, self._whole, self._name = whole._evaluator, whole, name
        self._is_scalar = whole._is_scalar

    @property
    def _value(self) -> Value:  # type: ignore[override]
        return OPERATIONS[self._name](self._evaluator, self._whole._value)

    @property
    def shape(self) -> Shape:
        return self._whole.shape

    @property
    def dtype(self) -> DType:
        dtype = self._whole.dtype
        return np.dtype(dtype.char.lower()) if dtype.kind == "c" else dtype

    def _layout(self) -> Layout:
        return self._whole._layout()

    def _view(self, taken: Layout) -> DeviceArray:
        return _Part(self._whole._view(taken), self._name)

    def _check_writeable(self) -> None:
        raise ValueError(
            f".{self._name} of a device array is read-only: assign to the array itself"
        )
