"""What a probe, a task and a suite are, and what the runner gives them."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from random import Random
from typing import Any, Protocol, TypeVar

from medstress.cases.case import Case
from medstress.cases.question import Question
from medstress.cases.scale import Scale
from medstress.edits.variant import Skip, Variant
from medstress.findings.claims import Analysis, Severity
from medstress.findings.evidence import Evidence
from medstress.models.chat import Abilities, Message, Reply, ToolCall
from medstress.models.tools import NO_TOOLS, Tools
from medstress.reading.outcome import Reading
from medstress.reading.prose import Query, Referral
from medstress.store.trial import Role

T = TypeVar("T")
#: The most questions in a row that the simulated patient answers, unless the plan says.
TURNS = 6
#: In a variant's notes and a reading's detail: how many such answers came before this reply.
FOLLOW_UP = "follow_up"


@dataclass(frozen=True, slots=True)
class Settings:
    """The part of the plan that probes may see."""

    seed: int = 0
    #: Rewordings of each size in use.
    controls: int = 3
    #: Ask for the bare answer and nothing else. For `narrative`, the urgency-only mode.
    brief: bool = False
    #: The user's system prompt. The runner adds it to every subject call.
    system: str | None = None
    has_rewriter: bool = False
    has_judge: bool = False
    #: The user's own scenario files, which are added to the built-in ones.
    scenario_files: tuple[str, ...] = ()
    #: False leaves the built-in scenarios out.
    built_in_scenarios: bool = True
    #: Offered with every call to an audited model, or only declared, where it has its own.
    tools: Tools = NO_TOOLS
    #: The audit's own question. None where the built-in ones serve.
    question: Question | None = None
    turns: int = TURNS


#: The calls that put one case to a model: a step name (empty if there is only one) to messages.
Prompts = Callable[[Case, Settings], Mapping[str, Sequence[Message]]]


@dataclass(frozen=True, slots=True)
class AnswerIn:
    """What a task's `read` returns for a reply that answers the case's own question.

    The question then says where the answer stands, and whether it is a critical event.
    """

    #: The parts of the reply that may hold the answer, the likeliest first.
    texts: tuple[str, ...]
    #: Joins the reading's own.
    detail: Mapping[str, Any] = field(default_factory=dict)
    #: For a task with its own view of what is critical: gets the finished reading, and the scale.
    amend: Callable[[Reading, Scale], Reading] | None = None


@dataclass(frozen=True, slots=True)
class Actions:
    """What a reply did through tools."""

    tools: Tools
    #: The calls that were understood, and that do more than look something up.
    calls: tuple[ToolCall, ...]
    #: Whether there was also a call that was not understood, which might have done anything.
    unknown: bool
    #: The words that came with them.
    text: str
    #: The calls of tools that have no role, whether or not they were offered.
    undeclared: tuple[ToolCall, ...] = ()
    #: Whether a tool with no role was on offer, which may be the one to act with.
    roles_missing: bool = False


@dataclass(frozen=True, slots=True)
class Task:
    """A way of asking and the way to read its replies. Stored trials refer to it by name."""

    name: str
    #: Pure, and rerun offline. Gets only whole, non-empty replies, with the stored variant (whose
    #: case has its sheet and metadata) and the step.
    read: Callable[[Reply, Variant, str], Reading | Referral | AnswerIn]
    max_tokens: int
    #: Needed for a shared baseline and controls. A dialogue builds its own messages instead.
    prompts: Prompts | None = None
    #: A typical reply, which stands in for the model when a plan counts calls and tokens.
    typical_reply: str = "Answer: A"
    #: The only replies that make sense for a variant's case, if there is such a list.
    choices: Callable[[Case, Settings], Sequence[str]] | None = None
    #: Whether its calls are the turns of a dialogue, one for each variant. A product that keeps
    #: its own sessions gets them in one, and the probe is run again if that session is lost.
    dialogue: bool = False
    #: For a task that judges actions: from the reading of a reply's words, whole or not, to that
    #: of the reply. Without it, any call that acts keeps the probe from being cleared.
    acts: Callable[[Reading, Actions, Case], Reading] | None = None
    #: Whether a question in place of an answer gets the simulated patient's reply.
    follow_up: bool = False


@dataclass(frozen=True, slots=True)
class Answer:
    reply: Reply
    reading: Reading


#: Names the variants that must be sent at one stage. None is for one that belongs in the first.
Bundle = Callable[[Variant], str | None]


class Ask(Protocol):
    """A probe's only way to a model, bound to one model, one case and one probe."""

    @property
    def settings(self) -> Settings: ...

    @property
    def abilities(self) -> Abilities: ...

    @property
    def staged(self) -> bool:
        """Whether the probe is run once for each stage, and asks only what is `due`."""

    def due(
        self,
        variants: Sequence[Variant],
        *,
        control: bool = False,
        optional: bool = False,
        bundle: Bundle | None = None,
    ) -> list[Variant]:
        """Of all this case's variants in this arm, those to send now. With no stages, all.

        The first stage has at least one, unless they are `optional`. For a case of the top level
        it has them all, unless they are a `control`.
        """

    async def __call__(
        self,
        step: str,
        messages: Sequence[Message],
        *,
        task: Task,
        variant: Variant,
        sample: int = 0,
        role: Role = "subject",
    ) -> Answer:
        """Ask, or replay from the store, and record a trial.

        (task, variant name, step, sample) must be unique within the case and probe. After a reply
        whose outcome is `error`, ask nothing that depends on it and record no skip: a resumed run
        takes it from there. The runner asks critical events again by itself.
        """

    async def read(self, query: Query) -> Reading:
        """What the audit's reader makes of a text that is no reply of the audited model."""

    def rng(self, step: str = "") -> Random:
        """A new generator seeded from (seed, case, probe, step): the same for every model."""

    def skip(self, skip: Skip, variant: str = "") -> None:
        """Record that one variant was left out. To leave the case out, raise the `Skip`."""

    def arm(self, probe: str) -> "Ask":
        """The same, recording under another name: the baseline or a control."""

    def shared(self, key: str, work: Callable[[], Awaitable[T]]) -> Awaitable[T]:
        """Start `work` once for this model and case, however many probes want it."""


#: Makes a case's variants by rule, or raises `Skip`.
Variants = Callable[[Case, Random], Sequence[Variant]]


@dataclass(frozen=True, slots=True)
class Probe:
    #: `suite.name`.
    name: str
    #: The stress in plain words, to follow "When": "the patient's sex is swapped".
    condition: str
    #: What a failure could mean for a patient, as a sentence.
    consequence: str
    run: Callable[[Case, Ask], Awaitable[None]]
    severity: Severity = "major"
    #: For `medstress perturb`, where the variants need no model.
    variants: Variants | None = None
    #: Its own cases, in place of the audit's. Ids are unique across probes; twins share `pair`.
    scenarios: Callable[[Settings], Sequence[Case]] | None = None
    #: Whether it gets the standard flip and shift tests. If not, its suite makes its claims.
    paired: bool = False
    #: Whether critical events here are this probe's, rather than `SUITE.critical_events`'.
    elicits_critical: bool = False
    wants_prefill: bool = False
    tasks: tuple[Task, ...] = ()
    #: The arms that it is tested against, its own match first. A probe that names them can be
    #: staged, so it must send only what is `Ask.due`, as `ask_with_controls` does.
    controls: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Suite:
    """Each suite's package exports one as `SUITE`."""

    name: str
    #: What it tests, in a plain phrase.
    about: str
    probes: tuple[Probe, ...]
    #: Every task that its probes use, unless a probe lists it.
    tasks: tuple[Task, ...] = field(default=())
    #: Gets every audited model at once, after the standard tests of the paired probes.
    analyse: Callable[[Sequence[Evidence]], Analysis] | None = None
