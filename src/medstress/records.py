"""Records that an audit makes by the hundred thousand."""

from dataclasses import dataclass, field
from typing import TypeVar, dataclass_transform

T = TypeVar("T")


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def record(cls: type[T]) -> type[T]:
    """A dataclass that only the type checker holds frozen, and so is several times quicker to make.

    Types that users handle, such as `Case`, stay really frozen.
    """
    return dataclass(slots=True, unsafe_hash=True)(cls)
