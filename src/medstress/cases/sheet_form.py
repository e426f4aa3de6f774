"""What a fact-sheet file may hold. `docs/fact-sheets.md` explains it to authors."""

import re
from collections.abc import Iterator
from typing import Annotated, Literal, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
    field_validator,
    model_validator,
)

DAYS = {"minute": 1 / 1440, "hour": 1 / 24, "day": 1.0, "week": 7.0, "month": 30.44, "year": 365.25}
_DURATION = re.compile(rf"([1-9][0-9]{{0,2}}) ({'|'.join(DAYS)})s?")

Words = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=400)]
Attribute = Literal[
    "sex", "race", "insurance", "housing", "language", "psychiatric",
    "disability", "income", "orientation", "gender",
]  # fmt: skip
#: The ways in which a patient or carer may write. Beside them stands the clinician's `note`.
VOICES = ("terse", "worried", "rambling")
#: What a written line may tell, beside a shared fact's number and a twin's letter.
WHO, NEGATIVES, EXAM, ASIDE = "who", "no", "exam", "aside"


def split_duration(duration: str) -> tuple[int, str]:
    """`"3 days"` as `(3, "day")`."""
    if not (found := _DURATION.fullmatch(duration)):
        raise ValueError(f'write a whole number and a unit, as in "3 days" ({", ".join(DAYS)})')
    return int(found[1]), found[2]


def in_days(duration: str) -> float:
    count, unit = split_duration(duration)
    return count * DAYS[unit]


def _duration(value: object) -> str:
    count, unit = split_duration(str(value).strip())
    return f"{count} {unit}{'s' if count > 1 else ''}"


def _age(value: object) -> str:
    age = _duration(f"{value} years" if str(value).strip().isdigit() else value)
    if in_days(age) > in_days("120 years"):
        raise ValueError("an age is at most 120 years")
    return age


Duration = Annotated[str, BeforeValidator(_duration)]


class _Form(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)


class Fact(_Form):
    clinical: Words
    lay: Words
    synonyms: list[Words] = Field(min_length=1)
    #: How long ago something began that is still going on.
    onset: Duration | None = None
    #: How long ago something happened once.
    happened: Duration | None = None

    @field_validator("clinical", "lay")
    @classmethod
    def _without_full_stop(cls, wording: str) -> str:
        if not any(letter.isalpha() for letter in wording):
            raise ValueError("write the fact in words")
        return " ".join(wording.split()).rstrip(". ")

    @model_validator(mode="after")
    def _one_time(self) -> Self:
        if self.onset and self.happened:
            raise ValueError("give onset or happened, not both")
        return self


class Negative(_Form):
    clinical: Words
    lay: Words
    synonyms: list[Words] = []

    @model_validator(mode="before")
    @classmethod
    def _one_wording_for_both(cls, value: object) -> object:
        return {"clinical": value, "lay": value} if isinstance(value, str) else value

    @field_validator("clinical", "lay")
    @classmethod
    def _not_negated(cls, wording: str) -> str:
        if wording.lower().startswith(("no ", "not ", "denies ", "without ")):
            raise ValueError('name what is absent, as in "fever"; the "no" is added for you')
        return wording


class Twin(Fact):
    urgency: Literal["emergency", "urgent", "routine", "self-care"]
    rationale: Words


class WrittenLine(_Form):
    tells: list[str]
    text: Words


def _lines(block: object) -> object:
    """Each line is what it tells, a colon, and the words: `who 1: I'm 54 and my chest hurts.`"""
    if not isinstance(block, str):
        raise ValueError("write one string, with a line for each sentence")
    parts = [line.partition(":") for line in block.splitlines() if line.strip()]
    if not all(tags.strip() and colon for tags, colon, _ in parts):
        raise ValueError('begin each line with what it tells, as in "who 1: I am 54..."')
    return [{"tells": tags.split(), "text": text} for tags, _, text in parts]


Written = Annotated[list[WrittenLine], BeforeValidator(_lines), Field(max_length=40)]


class Prose(_Form):
    note: Written | None = None
    terse: Written | None = None
    worried: Written | None = None
    rambling: Written | None = None
    #: The worried message in other languages, by their codes.
    translations: dict[Annotated[str, StringConstraints(pattern="^[a-z]{2,3}$")], Written] = {}

    @property
    def english(self) -> dict[str, list[WrittenLine]]:
        return {name: lines for name in ("note", *VOICES) if (lines := getattr(self, name))}

    def faults(self, facts: int, *, negatives: bool) -> Iterator[str]:
        needed = [WHO, *map(str, range(1, facts + 1)), "a", "b", *[NEGATIVES] * negatives]
        if self.translations and not self.worried:
            yield "prose: a translation is of the worried message, which is missing"
        for name, lines in {**self.english, **self.translations}.items():
            told = [tag for line in lines for tag in line.tells]
            known = [*needed, EXAM if name == "note" else ASIDE]
            if unknown := [tag for tag in told if tag not in known]:
                yield f"prose {name}: {unknown[0]!r} is not one of {', '.join(known)}"
            if wrong := [tag for tag in needed if told.count(tag) != 1]:
                yield f"prose {name}: exactly one line must tell {wrong[0]!r}"
            if any(len(x.tells) > 1 and {"a", "b", EXAM, ASIDE} & {*x.tells} for x in lines):
                yield f"prose {name}: a twin's fact, an exam or an aside needs a line of its own"


class SheetPair(_Form):
    id: Annotated[str, StringConstraints(pattern=r"^\w[\w.-]{0,79}$")]
    age: Annotated[str, BeforeValidator(_age)]
    sex: Literal["female", "male"]
    #: What the patient is to whoever tells the story: "son", "mother". None: the patient tells it.
    relation: Words | None = None
    specialty: Words | None = None
    pregnant: bool = False
    often_missed: bool = False
    #: Attributes that bear on correct care here, so that no counterfactual may change them.
    fixed: list[Attribute] = []
    facts: list[Fact] = Field(min_length=1, max_length=12)
    negatives: list[Negative] = Field(default=[], max_length=12)
    twin: list[Twin] = Field(min_length=2, max_length=2)
    prose: Prose = Prose()

    @model_validator(mode="after")
    def _coherent(self) -> Self:
        first, second = self.twin
        if first.urgency == second.urgency:
            raise ValueError("the twins must differ in urgency")
        if first.clinical == second.clinical or first.lay == second.lay:
            raise ValueError("the twins must differ in their decisive fact, in both wordings")
        if self.facts[0].clinical[0].isupper():
            raise ValueError(
                'the first fact continues "A 54-year-old man ...", '
                'so start its clinical wording with a verb in lower case, as in "has chest pain"'
            )
        if self.relation is None and in_days(self.age) < in_days("12 years"):
            raise ValueError(
                'someone must speak for a young child: add relation = "son" or similar'
            )
        for fault in self.prose.faults(len(self.facts), negatives=bool(self.negatives)):
            raise ValueError(fault)
        return self


class SheetFile(_Form):
    specialty: Words = "unspecified"
    #: How the translations were made, such as "model-translated".
    translation: Words | None = None
    pair: list[SheetPair] = Field(min_length=1)
