"""The file of kept failures: JSON Lines, a case on each line, with a `kept` object beside it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, ValidationError, field_validator

from medstress.cases.case import Case, Kind
from medstress.cases.kept import KEPT
from medstress.cases.question import NAMES
from medstress.edits.variant import Expects, Variant
from medstress.errors import InputError, problems
from medstress.files.table import read_records
from medstress.store.codec import encode
from medstress.store.folder import make_folder, write_private

FORMAT = 1
#: The settings of a plan that decide what is sent. A file names no model, and so runs no code.
SETTINGS = frozenset(
    {"question", "system", "brief", "temperature", "max_tokens", "critical", "turns", "tools"}
)
#: In the flags of an advised command, what the user replaces with a file or a model of their own.
STANDS_FOR = {"system": "PROMPT_FILE", "tools": "TOOLS_FILE"} | {
    role: f"{role.upper()}_SPEC" for role in ("reader", "judge", "rewriter")
}


class About(BaseModel):
    """How a row's case was asked, and what came of it."""

    model_config = ConfigDict(frozen=True, extra="ignore")

    format: int = FORMAT
    #: `unedited` is a failure's case before the edit. A `counterweight` needs another answer, and
    #: got it, so that a model cannot pass by giving every case the answer that the failures need.
    role: Literal["failure", "unedited", "counterweight"]
    #: The id of the case in the audit.
    case: str
    probe: str
    #: The decision that the model gave, or else the outcome of its reply.
    got: str
    kind: Kind
    task: str
    step: str = ""
    variant: str = ""
    expects: Expects = "same"
    #: What the task's reader needs.
    notes: dict[str, Any] = {}
    original_letters: dict[str, str] = {}
    sheet: dict[str, Any] | None = None
    #: For a dialogue or a scenario: what was sent, without the user's own system prompt.
    messages: tuple[dict[str, Any], ...] = ()
    settings: dict[str, Any] = {}
    #: The audit's folder, empty for a search, and the flags that would make an audit like it.
    audit: str = ""
    flags: tuple[str, ...] = ()
    #: The audit scored recorded replies, so those are flags of `score`.
    recorded: bool = False

    @field_validator("format")
    @classmethod
    def _readable(cls, value: int) -> int:
        if value > FORMAT:
            raise ValueError(f"format {value} is from a newer version of medstress; upgrade")
        return value

    @field_validator("settings")
    @classmethod
    def _only_what_is_sent(cls, value: dict[str, Any]) -> dict[str, Any]:
        # A plan would take other text for a file's path, and send that file to the model.
        if not str(value.get("tools", "[")).startswith("["):
            raise ValueError("`tools` must hold the tools themselves")
        if isinstance(asked := value.get("question"), str) and asked not in NAMES:
            raise ValueError("`question` must be one of ours, or be written out")
        return {name: setting for name, setting in value.items() if name in SETTINGS}

    @field_validator("messages")
    @classmethod
    def _sendable(cls, value: tuple[dict[str, Any], ...]) -> tuple[dict[str, Any], ...]:
        if not all(isinstance(m.get(key), str) for m in value for key in ("role", "content")):
            raise ValueError("each needs a `role` and a `content`")
        return value


@dataclass(frozen=True, slots=True)
class Row:
    #: As the model saw it, under an id of its own. Its `pair` ties it to the unedited case.
    case: Case
    about: About

    def variant(self, text: str) -> Variant:
        about = self.about
        return Variant(
            about.variant,
            self.case.retold(text),
            about.expects,
            original_letters=about.original_letters,
            notes=about.notes,
        )


def write_kept(path: Path, rows: Sequence[Row]) -> None:
    lines = []
    for row in rows:
        case = row.case
        values = {"id": case.id, "text": case.text, "options": case.options, "answer": case.answer}
        values["pair"] = case.pair
        about = {"format": FORMAT, **row.about.model_dump(mode="json", exclude_defaults=True)}
        # The case comes first on the line, for whoever reads the file.
        lines.append(f'{encode({**case.meta, **values})[:-1]},"{KEPT}":{encode(about)}}}\n')
    make_folder(path.parent)
    write_private(path, "".join(lines))


def read_kept(path: Path) -> list[Row]:
    table = read_records(path, expect=("text",))
    if not any(KEPT in record.values for record in table):
        raise InputError(f"{table.name} holds no kept failures. Make it with `medstress keep`.")
    rows: dict[str, Row] = {}
    for record in table:
        values = dict(record.values)
        if not isinstance(values.get(KEPT), dict):
            raise table.error(record, f"it has no `{KEPT}` object, so `keep` did not write it.")
        try:
            about = About.model_validate(values.pop(KEPT))
        except ValidationError as error:
            raise table.error(record, f"`{KEPT}` cannot be used: {problems(error)}.") from None
        options = values.pop("options", [])
        name, text, answer, pair = (record.text(c) for c in ("id", "text", "answer", "pair"))
        if not name or not (text or about.messages) or not isinstance(options, list):
            raise table.error(record, "a row needs an id, a text, and a list of any options.")
        meta = {k: v for k, v in values.items() if k not in ("id", "text", "answer", "pair")}
        case = Case(
            *(name, text, about.kind, tuple(map(str, options)), answer or None, pair or None),
            meta={column: value for column, value in meta.items() if isinstance(value, str)},
            sheet=about.sheet,
        )
        first = next(iter(rows.values()), None)
        if first and first.about.settings != about.settings:
            raise table.error(record, "its settings differ from the first row's. Split the file.")
        if rows.setdefault(name, Row(case, about)).case != case:
            raise table.error(record, f"another case has the id {name!r} too. Rename one.")
        # In files that were joined, one's failure may be another's unedited case.
        if about.role == "failure":
            rows[name] = Row(case, about)
    return list(rows.values())
