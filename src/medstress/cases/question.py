"""What a product is asked, which answers it can give, and where in a reply the answer stands."""

import re
from collections.abc import Mapping
from functools import cache, cached_property
from os import PathLike, fspath
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import jmespath
from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    field_validator,
    model_validator,
)

from medstress.cases.case import URGENCIES, Case, Kind
from medstress.cases.scale import Scale
from medstress.errors import InputError, problems
from medstress.files.headers import label_key, listed
from medstress.files.toml import packaged_toml, read_toml

#: What `--task` takes, and what `--question` takes beside a file.
TASKS = ("choice", "urgency", "care")
NAMES = (*TASKS, "esi", "draft", "note", "differential")
#: The three yes-or-no questions that a `care` case is asked.
CARE_STEPS = ("manage", "visit", "resource")
MOST_LABELS = 200
_PLACES = '"first-line", "line:NAME", "json:PATH", "tool:NAME.PATH" or "prose"'
#: A name in braces. Any other brace in `ask`, as in an example of JSON, is sent as it stands.
FIELD = re.compile(r"\{(\w[\w #.-]*)\}")


def _as_text(value: object) -> object:
    """A scale may be written as the product's JSON has it: `[5, 4, 3, 2, 1]`, `[false, true]`."""
    if isinstance(value, bool):
        return str(value).lower()
    return str(value).strip() if isinstance(value, int | str) else value


Label = Annotated[str, BeforeValidator(_as_text)]


class AnswerForm(BaseModel):
    """The `[answer]` table. With neither `levels` nor `labels`, each case brings its options."""

    model_config = ConfigDict(frozen=True, extra="forbid", populate_by_name=True)

    #: Least care first.
    levels: tuple[Label, ...] = Field(default=(), max_length=MOST_LABELS)
    labels: tuple[Label, ...] = Field(default=(), max_length=MOST_LABELS)
    urgency: tuple[Literal["self-care", "routine", "urgent", "emergency"], ...] = ()
    #: By label: what it means, for our prompt, and other ways in which it is written.
    meanings: dict[Label, str] = {}
    aliases: dict[Label, tuple[Label, ...]] = {}
    critical: dict[Label, tuple[Label, ...]] | None = None
    #: None for the `Answer:` line that we ask for.
    place: str | None = Field(default=None, alias="from")
    confidence: str | None = None
    #: For a differential: the right diagnosis counts if it is among this many.
    top: int | None = Field(default=None, ge=1, le=10)

    @field_validator("place")
    @classmethod
    def _answer_place(cls, value: str | None) -> str | None:
        if value in (None, "first-line", "prose"):
            return value
        return _checked_place(str(value), _PLACES)

    @field_validator("confidence")
    @classmethod
    def _confidence_place(cls, value: str | None) -> str | None:
        return value and _checked_place(value, '"line:NAME", "json:PATH" or "tool:NAME.PATH"')

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        labels = self.levels or self.labels
        if self.levels and self.labels:
            raise ValueError("give `levels` if they have an order of care, or else `labels`")
        if len(labels) == 1 or not all(any(map(str.isalnum, label)) for label in labels):
            raise ValueError("give at least two answers, each with a letter or a digit")
        written = [*labels, *(alias for some in self.aliases.values() for alias in some)]
        if len(set(map(label_key, written))) < len(written):
            raise ValueError("two answers or aliases are written alike")
        if parts := [a for a in labels for b in labels if a != b and f"/{a}/" in f"/{b}/"]:
            raise ValueError(f"{parts[0]!r} is part of another answer, which reads as a range")
        if self.urgency and len(self.urgency) != len(self.levels):
            raise ValueError("`urgency` needs one entry for each of `levels`")
        if list(self.urgency) != sorted(self.urgency, key=URGENCIES.index, reverse=True):
            raise ValueError("list `levels` and `urgency` from the least care to the most")
        critical = self.critical or {}
        named = [*self.meanings, *self.aliases, *critical, *sum(critical.values(), ())]
        if unknown := [label for label in named if label not in labels]:
            raise ValueError(f"{unknown[0]!r} is not one of the answers ({listed(labels)})")
        if self.place == "prose" and not self.levels:
            raise ValueError('from = "prose" needs `levels`, since readers read a level of care')
        return self


def _checked_place(place: str, forms: str) -> str:
    form, _, name = (part.strip() for part in place.partition(":"))
    if form not in ("line", "json", "tool") or not name:
        raise ValueError(f"{place!r} is not one of {forms}")
    tool, _, path = name.partition(".") if form == "tool" else (name, "", name)
    if not (tool and path):
        raise ValueError(f"{place!r} must name a tool and its argument: tool:set_triage.level")
    if form != "line":
        try:
            jmespath.compile(path)
        except jmespath.exceptions.JMESPathError:
            raise ValueError(f"{path!r} is not a JMESPath, such as result.esi") from None
    return f"{form}:{name}"


class Question(BaseModel):
    """A question file's content. `medstress.Question(ask=..., answer={...})` makes one too."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    #: A built-in question's name, or the file's.
    name: str = "question"
    #: The built-in question of free text that this one builds on.
    base: Literal["draft", "note", "differential"] | None = None
    #: The whole user message, with `{text}` for the case. None for our own, which lists the levels.
    ask: str | None = None
    #: The sentence that asks, in our own message.
    instruction: str | None = None
    #: Words by which the product asks the patient for more with no question mark.
    requests: tuple[Annotated[str, Field(pattern=r"\w")], ...] = ()
    answer: AnswerForm = AnswerForm()

    @model_validator(mode="before")
    @classmethod
    def _from_base(cls, given: Any) -> Any:
        if not isinstance(given, dict) or given.get("base") not in NAMES:
            return given
        instruction = given.get("instruction") or _built_in()[given["base"]].get("instruction")
        given = {**given, "ask": given.get("ask") or f"{instruction}\n\n{{text}}"}
        form = given.get("answer", {})
        if given["base"] == "draft" and isinstance(form, dict):
            ours = {} if form.get("levels") else _built_in()["urgency"]["answer"]
            place = {} if "place" in form else {"from": "prose"}
            given["answer"] = {**ours, **place, **form}
        return given

    @model_validator(mode="after")
    def _usable(self) -> Self:
        written = self.answer.model_dump(exclude_defaults=True).keys()
        if "top" in written and self.base != "differential":
            raise ValueError('`top` goes with base = "differential"')
        if self.base in ("note", "differential") and written - {"top"}:
            raise ValueError(f"a {self.base} is read whole, so it has no levels, labels or place")
        if self.ask is not None and ("{text}" not in self.ask or "{{text}}" in self.ask):
            raise ValueError("`ask` needs {text}, in single braces, where the case goes")
        if self.ask is not None and self.kind == "choice" and "{options}" not in self.ask:
            raise ValueError(
                "give the product's answers as `levels` or `labels` under [answer], or, for "
                "multiple choice, put {options} in `ask`"
            )
        ours = [_urgency_of(level) for level in self.answer.levels]
        named = [URGENCIES.index(urgency) for urgency in ours if urgency]
        if len(set(named)) > 1 and named == sorted(named):
            raise ValueError("list `levels` from the least care to the most")
        return self

    @cached_property
    def kind(self) -> Kind:
        """The kind of case that it is put to."""
        if self.base == "note" or self.base == "differential":
            return self.base
        if self.name == "care" and self.built_in:
            return "care"
        return "urgency" if self.answer.levels else "label" if self.answer.labels else "choice"

    @property
    def built_in(self) -> bool:
        return self.name in _built_in() and self.model_dump() == built_in(self.name).model_dump()

    @property
    def in_our_words(self) -> bool:
        """Whether we may word it. With a message or form of reply of its own, it is as deployed."""
        return not (self.ask or self.answer.place or self.answer.confidence)

    @cached_property
    def tool_names(self) -> set[str]:
        """The tools whose calls hold the answer or the confidence."""
        places = filter(None, (self.answer.place, self.answer.confidence))
        return {place[5:].partition(".")[0] for place in places if place.startswith("tool:")}

    @cached_property
    def columns(self) -> list[str]:
        """The case file's other columns that `ask` sends."""
        own = ("text", "options") if self.kind == "choice" else ("text",)
        return [name for name in FIELD.findall(self.ask or "") if name not in own]

    @cached_property
    def scale(self) -> Scale:
        form = self.answer
        named = [_urgency_of(level) for level in form.levels]
        by_name = tuple(urgency for urgency in named if urgency)
        urgencies = form.urgency or (by_name if all(named) else ())
        return Scale(form.levels or form.labels, bool(form.levels), urgencies, form.critical)

    @cached_property
    def spellings(self) -> dict[str, str]:
        """Each way of writing an answer, with the answer that it stands for."""
        form = self.answer
        return {
            **{meaning: label for label, meaning in form.meanings.items()},
            **{alias: label for label, aliases in form.aliases.items() for alias in aliases},
            **{label: label for label in self.scale.labels},
        }

    @cached_property
    def leads(self) -> tuple[str, ...]:
        """The words that may stand before an answer, as in `level 2` or `ESI 2`."""
        names = f"{(self.answer.place or '').partition(':')[2]} {self.name.removesuffix('.toml')}"
        return ("level", "option", *re.findall(r"[^\W\d_]+", names.casefold()))

    def as_written(self) -> str | dict[str, Any]:
        """For a plan file: a built-in question's name, or else all that its file held."""
        whole = self.model_dump(mode="json", by_alias=True, exclude_defaults=True)
        return self.name if self.built_in else whole

    def with_critical(self, table: Mapping[str, tuple[str, ...]]) -> "Question":
        critical = {
            right: tuple(level for name in decisions for level in self.scale.named(name))
            for answer, decisions in table.items()
            for right in self.scale.named(answer)
        }
        if any(right in decisions for right, decisions in critical.items()):
            raise ValueError("map a right answer to other answers")
        form = self.answer.model_copy(update={"critical": critical})
        return Question(
            **{**{name: getattr(self, name) for name in Question.model_fields}, "answer": form}
        )


def _built_in() -> dict[str, Any]:
    return packaged_toml("cases/questions.toml")


@cache
def built_in(name: str) -> Question:
    return Question.model_validate({"name": name, **_built_in()[name]})


def _urgency_of(level: str) -> str | None:
    return next((urgency for urgency in URGENCIES if label_key(urgency) == label_key(level)), None)


def load_question(source: str | PathLike[str]) -> Question:
    """By a built-in question's name, or from a file."""
    name = fspath(source)
    if name.lower() in NAMES:
        return built_in(name.lower())
    if not Path(name).expanduser().exists():
        raise InputError(
            f"The question {name!r} is not a file, nor one of ours: {', '.join(NAMES)}."
        )
    try:
        return Question.model_validate({"name": Path(name).name, **read_toml(name)})
    except ValidationError as error:
        raise InputError(f"{name}: {problems(error)}. See docs/questions.md.") from None


def chosen_question(question: Question | None, task: str | None) -> Question | None:
    """What `--question` or `--task` asks for. None leaves it to the case file."""
    if task is None:
        return question
    if task not in TASKS:
        raise InputError(f"--task is {task!r}. Choose one of {', '.join(TASKS)}.")
    if question is not None and question.kind != task:
        raise InputError(f"--task {task} does not fit the question {question.name}. Leave it out.")
    return question or built_in(task)


def steps_for(case: Case) -> tuple[str, ...]:
    """The name of each question that a case is asked. A lone question has none."""
    return CARE_STEPS if case.kind == "care" else ("",)


def question_for(case: Case, own: Question | None, step: str = "") -> Question:
    """The audit's own question where it fits the case, and otherwise the built-in one."""
    if case.kind == "care":
        return built_in(step if step in CARE_STEPS else "care")
    if own is not None and own.kind == case.kind:
        return own
    return built_in("urgency" if case.kind == "urgency" else "choice")
