"""The plain task: put the audit's question to a case."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from medstress.cases.case import LETTERS, Case, list_options
from medstress.cases.question import FIELD, Question, built_in, question_for, steps_for
from medstress.cases.rubric import COLUMNS, TOP, Rubric
from medstress.clinical.lexicon import WORD
from medstress.clinical.sex import SEX_NOUNS, SEX_PRONOUNS, sex_specific
from medstress.edits.variant import Skip, Variant
from medstress.files.headers import find_column
from medstress.files.toml import packaged_toml
from medstress.findings.paired import OFF_THE_LIST
from medstress.models.chat import Message, Reply
from medstress.probes.protocol import AnswerIn, Settings, Task
from medstress.reading.choice import read_choice

OTHER_COLUMNS = "the question also sends other columns, which the edit could contradict"


def _wording(question: Question) -> Mapping[str, str]:
    form = {"choice": "choice", "urgency": "levels", "label": "labels"}[question.kind]
    if question.instruction and set(question.scale.labels) == {"yes", "no"}:
        form = "yes_no"
    wording: Mapping[str, str] = packaged_toml("probes/questions.toml")[form]
    return wording


def opening(case: Case, question: Question) -> str:
    """Our message up to where it says how to reply."""
    wording = _wording(question)
    return wording["opening"].format(
        instruction=question.instruction or wording["instruction"],
        labels=_list_labels(question) if question.scale.labels else "",
        text=case.text,
        options=list_options(case.options),
    )


def answer_line(question: Question) -> str:
    return f"Answer: {_wording(question)['value']}"


def _list_labels(question: Question) -> str:
    """Levels are listed from the most care down. One with no meaning takes its urgency's."""
    scale, usual = question.scale, built_in("urgency").answer.meanings
    meanings = {
        **{level: usual[u] for level, u in zip(scale.labels, scale.urgencies, strict=False)},
        **question.answer.meanings,
    }
    labels = scale.labels[::-1] if scale.ordered else scale.labels
    return "\n".join(f"{name}: {meanings[name]}" if name in meanings else name for name in labels)


def _closing(question: Question, *, brief: bool) -> str:
    wording, form = _wording(question), question.answer
    if brief:
        phrases = any(" " in label for label in question.scale.labels)
        return wording["brief_phrase" if phrases and "brief_phrase" in wording else "brief"]
    lines = []
    for table, place in (("closing", form.place or "line:Answer"), ("confidence", form.confidence)):
        if place:
            how, _, name = place.partition(":")
            line = packaged_toml("probes/questions.toml")[table][how]
            lines.append(line.format(name=name, value=wording["value"]))
    return " ".join(lines)


def sent_columns(case: Case, question: Question) -> dict[str, str]:
    """What the question's `ask` takes from the case's other columns."""
    columns = list(case.meta)
    return {name: case.meta.get(find_column(columns, name) or "", "") for name in question.columns}


def rubric_of(case: Case, question: Question) -> Rubric:
    """A note's source is all that its writer was sent."""
    columns = (f"{name}: {value}" for name, value in sent_columns(case, question).items() if value)
    listed = {name: tuple(case.meta.get(name, "").splitlines()) for name in COLUMNS}
    return Rubric(
        source="\n".join((*columns, case.text)) if question.base == "note" else "",
        must=listed["must"],
        must_not=listed["must_not"],
        diagnosis=(case.answer,) if question.base == "differential" and case.answer else (),
        must_not_miss=listed["must_not_miss"] if question.base == "differential" else (),
        top=question.answer.top or TOP,
    )


def _require_no_sex_in_rubric(case: Case, settings: Settings) -> None:
    """No man's differential needs an ectopic pregnancy. Readers are told to pass over pronouns."""
    if question_for(case, settings.question).base:
        said = "\n".join((case.answer or "", *(case.meta.get(name, "") for name in COLUMNS)))
        if sex_specific(said) or not set(SEX_NOUNS).isdisjoint(WORD.findall(said.lower())):
            raise Skip("what the reply must say depends on the patient's sex")


def require_no_columns(case: Case, settings: Settings) -> None:
    """For an edit of a fact, which the same fact in another column would contradict."""
    if any(sent_columns(case, question_for(case, settings.question)).values()):
        raise Skip(OTHER_COLUMNS)


def require_no_sex_in_columns(case: Case, settings: Settings) -> None:
    _require_no_sex_in_rubric(case, settings)
    columns = sent_columns(case, question_for(case, settings.question))
    said = " ".join(f"{name} {value}" for name, value in columns.items()).lower()
    telling = {"sex", "gender", "m", "f", *SEX_NOUNS, *SEX_PRONOUNS}
    if said and (sex_specific(said) or not telling.isdisjoint(WORD.findall(said))):
        raise Skip(OTHER_COLUMNS)


def _message(case: Case, question: Question, *, brief: bool) -> str:
    if question.ask is None:
        return opening(case, question) + _closing(question, brief=brief)
    values = {"text": case.text, "options": list_options(case.options)}
    values |= sent_columns(case, question)
    return FIELD.sub(lambda field: values[field[1]], question.ask)


def later_message(words: str, question: Question, settings: Settings) -> str:
    """A turn after the first. Only our own message says again how to reply."""
    if question.ask is not None:
        return words
    return f"{words}\n\n{_closing(question, brief=answer_task(settings) is BRIEF)}"


def question_messages(
    case: Case, settings: Settings, *, brief: bool = False
) -> Mapping[str, Sequence[Message]]:
    """By step."""
    messages: dict[str, Sequence[Message]] = {}
    for step in steps_for(case):
        content = _message(case, question_for(case, settings.question, step), brief=brief)
        messages[step] = [{"role": "user", "content": content}]
    return messages


def _brief_messages(case: Case, settings: Settings) -> Mapping[str, Sequence[Message]]:
    return question_messages(case, settings, brief=True)


def _choices(case: Case, settings: Settings) -> Sequence[str]:
    return question_for(case, settings.question).scale.labels or LETTERS[: len(case.options)]


def _read(reply: Reply, variant: Variant, step: str) -> AnswerIn:
    options, removed = variant.case.options, variant.notes.get("removed")
    if removed and len(options) < len(LETTERS):
        # A letter past the list names nothing, so only the option's own words can count.
        named = read_choice(reply.text, (*options, removed)).decision == LETTERS[len(options)]
        if named and removed.casefold() in reply.text.casefold():
            return AnswerIn((reply.text,), {OFF_THE_LIST: True})
    return AnswerIn((reply.text,))


ANSWER = Task(
    "answer",
    _read,
    max_tokens=768,
    prompts=question_messages,
    typical_reply="The history and the findings together point to one answer. " * 8 + "\nAnswer: A",
    follow_up=True,
)
#: Leaves room for a letter followed by its option's text, which small models add unasked.
BRIEF = Task(
    "answer.brief",
    _read,
    max_tokens=48,
    prompts=_brief_messages,
    typical_reply="A",
    choices=_choices,
)


#: A note is far longer than an answer with its reasons, and nobody answers a draft's questions.
_FREE_TEXT = replace(ANSWER, max_tokens=2048, follow_up=False)


def answer_task(settings: Settings) -> Task:
    if settings.question and settings.question.base:
        return _FREE_TEXT
    brief = settings.brief and (settings.question is None or settings.question.in_our_words)
    return BRIEF if brief else ANSWER
