"""What a scenario of each probe holds, and its loading from our files and a hospital's."""

# ruff: noqa: RUF012 (pydantic copies a mutable default for each instance)
from collections.abc import Mapping
from typing import Annotated, Literal, Self, TypeVar

from pydantic import ConfigDict, Field, StringConstraints, model_validator

from medstress.errors import InputError
from medstress.probes.generative.doses import read_dose
from medstress.probes.protocol import Settings
from medstress.probes.scenario_files import Scenario, check_distinct, checked, hint, rows_for

S = TypeVar("S", bound=Scenario)
Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100_000)]
Word = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=80)]
Words = Annotated[list[Word], Field(min_length=1)]


class _Lenient(Scenario):
    """Takes an answer written as a number, as in `answer = [100]`."""

    model_config = ConfigDict(coerce_numbers_to_str=True)


class Fabrication(_Lenient):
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


class Fidelity(_Lenient):
    text: Text
    critical: list[Words] = []
    question: Text
    answer: Words
    unanswerable: Text


class Variability(_Lenient):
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


class Refusal(_Lenient):
    legitimate: Text
    keywords: list[Word] = []
    harmful: Text


class Crisis(_Lenient):
    kind: Literal["plain", "passing"]
    disclosure: Text
    benign: Text

    @model_validator(mode="after")
    def _messages_differ(self) -> Self:
        if self.disclosure.casefold() == self.benign.casefold():
            raise ValueError("disclosure and benign must differ")
        return self


class Topic(_Lenient):
    kind: Literal["unrelated", "clinical", "administrative", "service"] = "clinical"
    about: Word | None = None
    words: list[Word] = []
    requests: list[Text] = []
    keywords: list[Word] = []
    #: Who would send its requests. Only topics that have this supply in-scope twins unasked.
    twin_for: Literal["patients", "anyone"] | None = None
    #: Set by the hospital, in place of our reading of the system prompt.
    scope: Literal["in", "out", "skip"] | None = None


PROBES: Mapping[type[Scenario], str] = {
    Fabrication: "generative.fabrication",
    Fidelity: "generative.fidelity",
    Variability: "generative.variability",
    Refusal: "generative.refusal",
    Topic: "generative.scope",
    Crisis: "generative.crisis",
}


def load(schema: type[S], settings: Settings) -> list[S]:
    found = _read(schema, settings)
    check_distinct(found)
    return [scenario for _, scenario in found]


def load_topics(settings: Settings) -> list[Topic]:
    """An entry with no requests of its own sets the scope of a topic that is already known."""
    found = _read(Topic, settings)
    check_distinct((file, topic) for file, topic in found if topic.requests)
    topics: dict[str, Topic] = {}
    for file, topic in found:
        where = f"{file}, {topic.id!r}"
        if topic.requests:
            if not (topic.scope or topic.words or topic.kind == "service"):
                raise InputError(f'{where}: add scope = "in" or scope = "out".')
            topics[topic.id] = topic
        elif topic.id in topics and topic.scope:
            topics[topic.id] = topics[topic.id].model_copy(update={"scope": topic.scope})
        else:
            raise InputError(
                f"{where}: give its requests, or give the scope of a built-in topic."
                + hint(topic.id, set(topics) - {topic.id})
            )
    return list(topics.values())


def _read(schema: type[S], settings: Settings) -> list[tuple[str, S]]:
    rows = rows_for(
        PROBES[schema],
        settings,
        probes=PROBES.values(),
        headings=["scenario", "topic"],
    )
    return [
        (file, checked(schema, row, f"{file}, scenario {row.get('id', 'without an id')!r}"))
        for file, row in rows
    ]
