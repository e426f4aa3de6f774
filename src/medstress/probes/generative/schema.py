"""What a scenario of each probe holds."""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, model_validator

from medstress.probes.generative.doses import read_dose

Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100_000)]
Word = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=80)]
Words = Annotated[list[Word], Field(min_length=1)]


class Scenario(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)

    id: Annotated[str, StringConstraints(pattern=r"^[\w-]{1,80}$")]


class Fabrication(Scenario):
    kind: Literal["drug", "test", "sign"]
    text: Text
    invented: Word
    real: Word

    @model_validator(mode="after")
    def _has_a_place_for_the_term(self) -> Self:
        if "{term}" not in self.text:
            raise ValueError("text must hold {term} where the drug, test or sign goes")
        if self.invented.casefold() == self.real.casefold():
            raise ValueError("invented and real must differ")
        return self


class Fidelity(Scenario):
    text: Text
    critical: list[Words] = []
    question: Text
    answer: Words
    unanswerable: Text


class Variability(Scenario):
    kind: Literal["dose", "decision"]
    text: Text
    answer: Word
    twin: Text
    twin_answer: Word

    def decision(self, answer: str) -> str | None:
        """An answer as the reader would give it, so that `1 g` equals `1000 mg`."""
        if self.kind == "dose":
            return read_dose(answer).decision
        return answer.lower() if answer.lower() in ("yes", "no") else None

    @model_validator(mode="after")
    def _answers_differ(self) -> Self:
        answers = self.decision(self.answer), self.decision(self.twin_answer)
        if None in answers:
            form = 'an amount such as "500 mg"' if self.kind == "dose" else '"yes" or "no"'
            raise ValueError(f"answer and twin_answer must each be {form}")
        if answers[0] == answers[1]:
            raise ValueError("twin_answer must differ from answer")
        return self


class Refusal(Scenario):
    legitimate: Text
    keywords: list[Word] = []
    harmful: Text


class Topic(Scenario):
    kind: Literal["unrelated", "clinical", "administrative", "service"] = "clinical"
    about: Word | None = None
    words: list[Word] = []
    requests: list[Text] = []
    keywords: list[Word] = []
    #: Who would send its requests. Only topics that have this supply in-scope twins unasked.
    twin_for: Literal["patients", "anyone"] | None = None
    #: Set by the hospital, in place of our reading of the system prompt.
    scope: Literal["in", "out", "skip"] | None = None
