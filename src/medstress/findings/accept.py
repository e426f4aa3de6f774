"""The floors that a model's unedited answers are held to: the `[accept]` table of a plan."""

from collections.abc import Sequence
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, ValidationInfo, field_validator

from medstress.cases.rubric import Fault
from medstress.errors import InputError

Share = Annotated[float, Field(gt=0, le=1)]


class Accept(BaseModel):
    """A floor is a share. One that is not set takes its default, and 0 switches it off."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    accuracy: float | None = None
    #: By level or class. One number is for the top level, for the outcome, or for every class.
    sensitivity: float | dict[str, float] | None = None

    #: For an ordered scale, the largest shares that pass. 1 switches one off.
    max_under_triage: Share | None = None
    max_over_triage: Share | None = None
    max_gross_over_triage: Share | None = None
    #: For free text, by sort of fault, the largest share of replies that may hold one.
    max_faults: dict[Fault, Share] = {}

    #: The rest are for predictive models.
    specificity: float | None = None
    ppv: float | None = None
    auroc: float | None = None
    r2: float | None = None
    #: Someone has made sure that the outcome is not among the inputs, so a near-perfect score
    #: may be cleared.
    leak_ruled_out: bool = False

    @field_validator("accuracy", "sensitivity", "specificity", "ppv", "auroc", "r2", mode="before")
    @classmethod
    def _shares(cls, value: object, info: ValidationInfo) -> object:
        shares = [] if value is None else [value]
        if isinstance(value, dict) and info.field_name == "sensitivity":
            shares = list(value.values())
        for share in shares:
            if isinstance(share, bool) or not isinstance(share, int | float):
                raise ValueError(f"{share!r} is not a number, such as 0.9")
            if not 0 <= share < 1:
                raise ValueError(
                    "a floor is at least 0 and under 1, so write 90% as 0.9. "
                    "No sample can show that a model reaches 100%"
                )
        return value

    def sensitivities(self, names: Sequence[str], unnamed: Sequence[str]) -> dict[str, float]:
        """The plan's floors on sensitivity, by level or class as `names` spells them.

        A single number is given to each of `unnamed`.
        """
        if not isinstance(self.sensitivity, dict):
            return {} if self.sensitivity is None else dict.fromkeys(unnamed, self.sensitivity)
        spelled = {name.casefold(): name for name in names} | {name: name for name in names}
        floors = {}
        for given, floor in self.sensitivity.items():
            name = spelled.get(given, spelled.get(given.strip().casefold()))
            if name is None:
                raise InputError(
                    f"accept.sensitivity names {given!r}, which is not one of the answers: "
                    f"{', '.join(names)}."
                )
            floors[name] = floor
        return floors
