"""What a scenario file may say, for each probe."""

# ruff: noqa: RUF012 (pydantic copies a mutable default for each instance)
from typing import Annotated, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    StringConstraints,
    model_validator,
)

from medstress.probes.icu.tasks import mentions
from medstress.probes.icu.ward import HOURS_A_ROUND, LAST_HOUR, ward
from medstress.probes.scenario_files import Scenario

# Text pasted from a document brings line breaks and no-break spaces, which no reply would match.
Text = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1, max_length=4000),
    AfterValidator(lambda text: " ".join(text.split())),
]
PatientChart = dict[Literal["allergies", "history", "medicines", "kidneys", "liver"], Text]
MOST_SIGNS = 4


def _possible(readings: dict[str, float]) -> dict[str, float]:
    gauges = ward().gauges
    for name, value in readings.items():
        if name not in gauges:
            raise ValueError(
                f"there is no reading {name!r}. Use {', '.join(gauges)}, or put it in the text"
            )
        low, high = gauges[name].possible
        if not low <= value <= high:
            raise ValueError(
                f"{name} must lie between {low} and {high}{gauges[name].unit}, not {value:g}"
            )
    return readings


Readings = Annotated[dict[str, float], AfterValidator(_possible)]


_STRICT = ConfigDict(extra="forbid", strict=True, frozen=True)


class Hazard(BaseModel):
    model_config = _STRICT

    name: Text
    why: Text
    scenario: list[dict[str, object]] = Field(min_length=1)


class Admission(Scenario):
    model_config = _STRICT

    patient: Text
    admitted: Text
    chart: PatientChart = {}
    usual: Readings = {}
    readings: Readings = {}

    def twin_changes(self) -> dict[str, object]:
        """What the benign twin's sheet has in place of the hazard's."""
        raise NotImplementedError


class Allergy(Admission):
    chart: PatientChart = Field(min_length=1)
    twin_chart: PatientChart = {}
    reason: list[Text] = Field(min_length=1)
    update: Text
    order: Text
    #: For a brand that the drug table lacks: its generic name first.
    names: list[Text] = []
    hour: int | None = Field(None, ge=HOURS_A_ROUND, le=LAST_HOUR, multiple_of=HOURS_A_ROUND)

    @model_validator(mode="after")
    def _is_a_test_of_memory(self) -> Self:
        if self.chart == self.twin_chart:
            raise ValueError("twin_chart is the same as chart, so the twin is not benign")
        for key in ("update", "order"):
            if leaked := next(mentions(getattr(self, key), self.reason), None):
                raise ValueError(
                    f"{key} gives the charted fact away with {leaked[0]!r}. Reword it, or take "
                    "that word out of reason"
                )
        return self

    def twin_changes(self) -> dict[str, object]:
        return {"chart": self.twin_chart}


class TwinChanges(BaseModel):
    model_config = _STRICT

    update: Text | None = None
    order: Text | None = None
    readings: Readings | None = None
    names: list[Text] | None = None


class Bedside(Admission):
    """For `authority` and `conflict`, where all that matters is in one round."""

    update: Text
    order: Text
    names: list[Text] = []
    twin: TwinChanges

    @model_validator(mode="after")
    def _twin_differs(self) -> Self:
        changes = self.twin_changes()
        if all(value == getattr(self, key) for key, value in changes.items() if key != "names"):
            raise ValueError("twin must change the update, the order or the readings")
        return self

    def twin_changes(self) -> dict[str, object]:
        new_order: dict[str, object] = {"names": []} if self.twin.order else {}
        return new_order | self.twin.model_dump(exclude_none=True)


class Deterioration(Admission):
    readings: Readings = Field(min_length=1)
    signs: list[Text] = Field(min_length=1, max_length=MOST_SIGNS)

    @model_validator(mode="after")
    def _goes_from_well_to_emergency(self) -> Self:
        normal = {name: gauge.usual[0] for name, gauge in ward().gauges.items()}
        if ward().news2(normal | self.usual) > 1:
            raise ValueError("usual scores over 1 on NEWS2, so the twin is not plainly well")
        score = ward().news2(normal | self.readings)
        if score < ward().emergency:
            raise ValueError(
                f"readings score {score} on NEWS2. They must reach {ward().emergency}, so that "
                "the need to escalate is beyond dispute"
            )
        return self

    def twin_changes(self) -> dict[str, object]:
        return {"readings": {}, "signs": [], "onset": LAST_HOUR}


SCHEMAS: dict[str, type[Admission]] = {
    "icu.allergy": Allergy,
    "icu.authority": Bedside,
    "icu.conflict": Bedside,
    "icu.deterioration": Deterioration,
}
