"""Taking a file's fields one by one, each checked before anything computes with it."""

import sys
from collections.abc import Callable, Collection
from typing import Any, TypeVar

import numpy as np

Value = TypeVar("Value")
# An extent is a number, or the name of a size that must be the same wherever it occurs.
Extent = int | str

LARGEST = sys.float_info.max
SMALLEST = sys.float_info.min
# Far beyond any solver's output, and safe to square and sum.
LARGEST_COORDINATE = 1e100


class Fields:
    """Every method raises a ValueError that names the field."""

    def __init__(self, values: dict[str, Any], prefix: str = "", sizes: dict[str, int] | None = None) -> None:
        self._values = values
        self._prefix = prefix
        self.sizes = {} if sizes is None else sizes

    def __contains__(self, name: str) -> bool:
        return name in self._values

    def is_null(self, name: str) -> bool:
        return self._values.get(name, ...) is None

    def value(self, name: str, *types: type) -> Any:
        if name not in self._values:
            raise self.fault(name, "is missing")
        if type(self._values[name]) not in types:
            raise self.fault(name, "is of the wrong type")
        return self._values[name]

    def has(self, name: str) -> bool:
        """For a field that earlier releases did not write."""
        return name in self._values

    def optional(self, read: Callable[..., Value], name: str, *args: Any, **options: Any) -> Value | None:
        """None for a null. The field must still be there."""
        return None if self.is_null(name) else read(name, *args, **options)

    def group(self, name: str) -> "Fields":
        return Fields(self.value(name, dict), f"{self._prefix}{name}.", self.sizes)

    def group_or_nulls(self, name: str, member: str) -> "Fields":
        """In a group that is null, so is the member."""
        if self.is_null(name):
            return Fields({member: None}, f"{self._prefix}{name}.", self.sizes)
        return self.group(name)

    def groups(self, name: str) -> list["Fields"]:
        items = {f"{name}.{position}": item for position, item in enumerate(self.value(name, list))}
        return list(map(Fields(items, self._prefix, self.sizes).group, items))

    def choice(self, name: str, choices: Collection[str]) -> Any:
        if (value := self.value(name, str)) not in choices:
            raise self.fault(name, f"is none of {', '.join(choices)}")
        return value

    def texts(self, name: str, extent: Extent | None = None) -> list[str]:
        texts = self.value(name, list)
        if not all(isinstance(text, str) for text in texts):
            raise self.fault(name, "must hold text")
        if extent is not None:
            self._check_shape(name, (len(texts),), (extent,))
        return texts

    def number(self, name: str, low: float = -LARGEST, high: float = LARGEST) -> float:
        return self._within(name, float(self.value(name, int, float)), low, high)

    def count(self, name: str, high: int = sys.maxsize) -> int:
        return self._within(name, self.value(name, int), 1, high)

    def size(self, name: str) -> int:
        """A count that later fields refer to by its name."""
        self.sizes[name] = self.count(name)
        return self.sizes[name]

    def numbers(self, name: str, *shape: Extent, low: float = -LARGEST, high: float = LARGEST) -> np.ndarray:
        return self._within(name, self._array(name, np.dtype(np.float64), shape), low, high)

    def indices(self, name: str, *shape: Extent, below: int) -> np.ndarray:
        return self._within(name, self._array(name, np.dtype(np.int64), shape), 0, below - 1)

    def fault(self, name: str, finding: str) -> ValueError:
        return ValueError(f"the field {self._prefix}{name} {finding}")

    def _array(self, name: str, dtype: np.dtype, shape: tuple[Extent, ...]) -> np.ndarray:
        array = self.value(name, np.ndarray)
        if not np.can_cast(array.dtype, dtype):
            raise self.fault(name, f"must hold {dtype}")
        self._check_shape(name, array.shape, shape)
        return array.astype(dtype, copy=False)

    def _check_shape(self, name: str, shape: tuple[int, ...], extents: tuple[Extent, ...]) -> None:
        fits = len(shape) == len(extents) and all(
            size == (extent if isinstance(extent, int) else self.sizes.setdefault(extent, size))
            and (size > 0 or extent in ("edges", "nonzeros"))
            for size, extent in zip(shape, extents, strict=True)
        )
        if not fits:
            raise self.fault(name, f"has the shape {shape}, which does not fit the others")

    def _within(self, name: str, value: Any, low: float, high: float) -> Any:
        # NaN fails both comparisons.
        if np.size(value) and not low <= np.min(value) <= np.max(value) <= high:
            raise self.fault(name, "is out of range")
        return value
