"""Named fields over one flat float64 array, so that a value and its ROS message are the same bytes."""

import math
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


class Field:
    def __init__(self, *shape: int) -> None:
        self.shape = shape

    def __set_name__(self, owner: type["Record"], name: str) -> None:
        self.start, self.stop = owner.size, owner.size + math.prod(self.shape)
        owner.size, owner.fields = self.stop, {**owner.fields, name: self}


class Scalar(Field):
    """One number. Flags are 0 or 1."""

    def __get__(self, record: "Record", owner: type) -> float:
        return record.data.item(self.start)

    def __set__(self, record: "Record", value: float) -> None:
        record.data[self.start] = value


class Vector(Field):
    """A view into the record; assigning to it copies."""

    def __get__(self, record: "Record", owner: type) -> Array:
        view = record.data[self.start : self.stop]
        return view if len(self.shape) == 1 else view.reshape(self.shape)

    def __set__(self, record: "Record", value: Any) -> None:
        self.__get__(record, type(record))[...] = value


class Record:
    """Fields lie in the order declared. Bags store that order, so new fields go last."""

    size: ClassVar[int] = 0
    fields: ClassVar[dict[str, Field]] = {}

    def __init__(self, data: Array | None = None, /, **values: Any) -> None:
        self.data: Array = np.zeros(self.size) if data is None else data
        for name, value in values.items():
            if name not in self.fields:
                raise TypeError(f"{type(self).__name__} has no field {name!r}; it has {', '.join(self.fields)}")
            setattr(self, name, value)

    def copy(self) -> Self:
        return type(self)(self.data.copy())

    @classmethod
    def dtype(cls) -> np.dtype[Any]:
        """Compiled code takes `record.data` and reads the same names from `data.view(dtype)[0]`."""
        return np.dtype([(name, float, field.shape) for name, field in cls.fields.items()])

    @classmethod
    def column(cls, rows: Array, name: str) -> Array:
        """One field of many records stacked as rows."""
        field = cls.fields[name]
        return rows[:, field.start : field.stop].reshape(len(rows), *field.shape)
