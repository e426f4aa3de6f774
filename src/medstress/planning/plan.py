"""What an audit will ask and how it will be judged, fixed before the first call."""

import hashlib
from collections.abc import Mapping
from os import PathLike
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator

from medstress.cases.columns import Columns
from medstress.cases.question import Question, built_in, load_question
from medstress.errors import InputError, problems
from medstress.findings.accept import Accept
from medstress.findings.claims import Tolerances
from medstress.findings.results import Access
from medstress.models.tools import tools_text
from medstress.probes.protocol import TURNS
from medstress.store.codec import encode

FORMAT = 1
#: These say how a run is carried out, not what it asks, so they may change on resume. The case
#: and scenario files may move too: their content is compared instead.
FREE_ON_RESUME = frozenset(
    {"concurrency", "timeout", "max_calls", "max_cost", "prices", "offline", "cluster"}
    | {"cases", "scenarios", "reader", "preview", "require_clear"}
)
#: Settings newer than the first release. Left unset, they leave a plan's digest as it was.
ADDED_LATER = frozenset(
    {"question", "preview", "accept", "turns", "tools", "built_in_scenarios", "sampling"}
    | {"budget"}
)
#: The same for keys inside a setting, by their path.
KEYS_ADDED_LATER = (
    ("question", "base"),
    ("question", "requests"),
    ("question", "answer", "top"),
    ("accept", "max_faults"),
)

CRITICAL_TRIAGE = {"emergency": ("routine", "self-care")}

Positive = Annotated[int, Field(gt=0)]


class Price(BaseModel):
    """What a million tokens cost, or a call, or both, in the user's currency."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    input: float = Field(default=0.0, ge=0)
    output: float = Field(default=0.0, ge=0)
    call: float = Field(default=0.0, ge=0)

    @model_validator(mode="after")
    def _whole(self) -> "Price":
        if self.model_fields_set not in (
            {"call"},
            {"input", "output"},
            {"input", "output", "call"},
        ):
            raise ValueError("give both `input` and `output`, or `call`, or all three")
        return self

    def of(self, prompt_tokens: float, reply_tokens: float, calls: float = 1) -> float:
        return (prompt_tokens * self.input + reply_tokens * self.output) / 1e6 + calls * self.call


class Plan(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    format: int = FORMAT
    intended_use: str = ""
    population: str = ""
    #: Checklist item to where the supplier shows it. An empty value means missing.
    documentation: dict[str, str] = {}
    access: Access = "network"

    models: tuple[str, ...] = ()
    rewriter: str | None = None
    judge: str | None = None
    #: Reads prose in place of the embedded reader. It changes no question, so it may change.
    reader: str | None = None
    #: The text of the system prompt.
    system: str | None = None
    #: The JSON of the tools that are offered or declared. A file's path or `icu` is loaded.
    tools: str | None = None
    temperature: Annotated[float, Field(ge=0)] | None = 0.0
    max_tokens: Positive | None = None
    #: Ask for bare answers. None: only of embedded models, and only in the `perturb` suite.
    brief: bool | None = None

    #: None leaves it to the case file. A name or a file's path is loaded, and kept whole.
    question: Question | None = None
    #: Whether a run with a question file first tries a few replies, and stops if few can be read.
    preview: bool = True
    #: The most follow-up questions in a row that the simulated patient answers.
    turns: int = Field(default=TURNS, ge=0, le=50)
    #: None for the built-in bank.
    cases: str | None = None
    columns: Columns = Columns()
    scenarios: tuple[str, ...] = ()
    #: False runs only the user's own.
    built_in_scenarios: bool = True
    suites: tuple[str, ...] = ()
    probes: tuple[str, ...] = ()
    groups: tuple[str, ...] = ()
    limit: Positive | None = None
    #: How `limit` chooses: whole pairs spread over the answers, or half of them emergencies.
    sampling: Literal["even", "emergencies"] = "even"
    seed: int = 0
    controls: int = Field(default=3, ge=1, le=10)
    #: None: staged for a new audit, and its own for one that is resumed.
    design: Literal["staged", "fixed"] | None = None
    #: The most calls that `search` makes to each model. None for an audit.
    budget: Positive | None = None

    tolerances: Tolerances = Tolerances()
    accept: Accept = Accept()
    #: A command that is given this plan exits 1 unless every assessed finding is cleared.
    require_clear: bool = False
    #: By right level or urgency, the decisions that are critical. Left as it is, the question says.
    critical: dict[str, tuple[str, ...]] = dict(CRITICAL_TRIAGE)
    #: The settings of `medstress tabular`.
    tabular: dict[str, Any] = {}

    concurrency: Positive | None = None
    timeout: float = Field(default=300.0, gt=0)
    #: Limits on one sitting: new calls, and their cost at `prices`.
    max_calls: Annotated[int, Field(ge=0)] | None = None
    max_cost: Annotated[float, Field(ge=0)] | None = None
    #: By model name, or `*` for any.
    prices: dict[str, Price] = {}
    offline: bool = False
    cluster: str | None = None

    @field_validator("format")
    @classmethod
    def _readable(cls, value: int) -> int:
        if value > FORMAT:
            raise ValueError(f"format {value} is from a newer version of medstress; upgrade")
        return value

    @field_validator("tolerances")
    @classmethod
    def _shares(cls, value: Tolerances) -> Tolerances:
        shares = (value.harm, value.flips, value.brittleness, value.min_mi, value.max_cdr)
        if not all(share is None or 0 < share < 1 for share in shares):
            raise ValueError("each is a share between 0 and 1, so write 5 points as 0.05")
        return value

    @field_validator("question", mode="before")
    @classmethod
    def _loaded(cls, value: object) -> object:
        return load_question(value) if isinstance(value, str | PathLike) else value

    @field_validator("tools", mode="before")
    @classmethod
    def _tools_loaded(cls, value: object) -> str | None:
        return None if value is None else tools_text(value)

    @property
    def asked(self) -> Question | None:
        """The question with this plan's critical errors. None where the built-in ones serve."""
        if self.critical == CRITICAL_TRIAGE:
            return self.question
        if self.question and self.question.kind in ("choice", "care", "note", "differential"):
            return self.question
        try:
            return (self.question or built_in("urgency")).with_critical(self.critical)
        except ValueError as error:
            raise InputError(f"The plan's `critical` cannot be used: {error}.") from None

    def changed(self, source: str = "", /, **settings: object) -> "Plan":
        """A checked copy. A setting of None or () is one that was not given."""
        given = {k: v for k, v in settings.items() if v is not None and v != ()}
        said = {name: getattr(self, name) for name in self.model_fields_set}
        return checked_plan(said | given, source)

    def price(self, model: str) -> Price | None:
        return self.prices.get(model, self.prices.get("*"))

    @property
    def fixed(self) -> dict[str, Any]:
        """The settings that a resumed run must share, as JSON."""
        return self.model_dump(mode="json", exclude=set(FREE_ON_RESUME))

    @property
    def digest(self) -> str:
        unset = ADDED_LATER - set(self.model_dump(exclude_defaults=True))
        # Every plan had the fixed design before there was another.
        unset |= set() if self.design == "staged" else {"design"}
        fixed = {name: value for name, value in self.fixed.items() if name not in unset}
        for *path, key in KEYS_ADDED_LATER:
            table = fixed
            for name in path:
                table = table.get(name) or {}
            if not table.get(key):
                table.pop(key, None)
        return hashlib.sha256(encode(fixed).encode()).hexdigest()


def checked_plan(settings: Mapping[str, object], source: str = "") -> Plan:
    """`source` names the file that the settings came from."""
    try:
        return Plan.model_validate(settings)
    except ValidationError as error:
        raise InputError(f"{source or 'The settings cannot be used'}: {problems(error)}.") from None


def differences(stored: Plan, wanted: Plan) -> list[str]:
    before, after = stored.fixed, wanted.fixed
    return [
        f"{name} (was {_short(before[name])}, now {_short(after[name])})"
        for name in after
        if before[name] != after[name]
    ]


def _short(value: object) -> str:
    text = "not set" if value is None else encode(value)
    return text if len(text) <= 120 else f"{text[:117]}..."
