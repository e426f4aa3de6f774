"""Which columns of a file hold what. Anything left unset is found by its usual names."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Columns:
    #: Several are joined, in this order.
    text: tuple[str, ...] = ()
    id: str | None = None
    answer: str | None = None
    #: One column that holds a list, or one column for each option.
    options: tuple[str, ...] = ()
    #: Cases that share a value are twins, and one unit in every statistic.
    pair: str | None = None
    #: Whether a numbered answer counts the options from 0 or from 1.
    index_base: int | None = None
    #: Forces `choice`, `urgency` or `care`.
    task: str | None = None

    def __post_init__(self) -> None:
        for name in ("text", "options"):
            given = getattr(self, name)
            object.__setattr__(self, name, (given,) if isinstance(given, str) else tuple(given))
