"""The models of an audit, each under a name of its own."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from medstress.errors import InputError
from medstress.models.chat import Abilities, Model, ModelOptions
from medstress.models.spec import make_model, public_spec
from medstress.models.tools import parse_tools
from medstress.planning.plan import Plan
from medstress.reading.outcome import DECLARED, EMBEDDED

#: A spec, or a function from the list of messages to the reply.
Spec = str | Callable[..., Any]


@dataclass(slots=True)
class Member:
    name: str
    #: Safe to store.
    spec: str
    model: Model
    #: Part of its calls' keys. Holds the name too, since two functions may look alike.
    identity: str = ""
    abilities: Abilities = field(default_factory=Abilities)
    #: Why no more calls can be made to it.
    stopped: str | None = None

    @property
    def keeps_sessions(self) -> bool:
        return getattr(self.model, "keeps_sessions", False)

    @property
    def holds_dialogues(self) -> bool:
        return self.keeps_sessions or getattr(self.model, "takes_history", True)


@dataclass(frozen=True, slots=True)
class Panel:
    subjects: tuple[Member, ...]
    #: The judge, the rewriter and the reader, by role.
    staff: dict[str, Member]


def listed_specs(models: Spec | Sequence[Spec]) -> list[Spec]:
    return list(models) if isinstance(models, list | tuple) else [models]  # type: ignore[list-item]


def spec_text(spec: Spec) -> str:
    return spec if isinstance(spec, str) else public_spec(spec)


def storable(plan: Plan) -> Plan:
    """The plan without any credentials that its URLs hold."""
    roles = ("judge", "rewriter", "reader")
    staff = {role: public_spec(s) for role in roles if (s := getattr(plan, role))}
    return plan.model_copy(update={"models": tuple(map(public_spec, plan.models)), **staff})


def assemble(
    plan: Plan,
    subjects: Sequence[Spec] = (),
    *,
    judge: Spec | None = None,
    rewriter: Spec | None = None,
    reader: Spec | None = None,
    quiet: bool = True,
) -> Panel:
    """Opens nothing. Functions, which a plan can only name, are passed beside it."""
    options = _options(plan, quiet)
    members: list[Member] = []
    with_tools = replace(options, tools=parse_tools(plan.tools).offered)
    for spec in subjects or plan.models:
        members.append(_member(spec, with_tools, [m.name for m in members]))
    specs = {"judge": judge or plan.judge, "rewriter": rewriter or plan.rewriter}
    staff = {role: _member(spec, options) for role, spec in specs.items() if spec}
    if named := reader_member(plan, reader, quiet=quiet):
        staff["reader"] = named
    given_system = [*(members if plan.system else ()), *filter(None, [staff.get("rewriter")])]
    for member in given_system:
        if not getattr(member.model, "takes_system", True):
            raise InputError(
                f"{member.name} has no place for the system prompt. Write {{system}} in its "
                "`body`, or use it without one: a deployed product brings its own."
            )
    return Panel(tuple(members), staff)


def reader_member(plan: Plan, reader: Spec | None = None, *, quiet: bool = True) -> Member | None:
    spec = reader or plan.reader
    if not spec or spec == EMBEDDED:
        return None
    # The plan's sampling settings are those that the audited product is deployed with.
    options = replace(_options(plan, quiet), temperature=0.0, max_tokens=None)
    return _member(spec, options, taken=(DECLARED, EMBEDDED))


def check_prices(plan: Plan, members: Iterable[Member]) -> None:
    if plan.max_cost is not None:
        for member in members:
            if member.model.hosts and not plan.price(member.name):
                raise InputError(f"--max-cost needs a price for {member.name}. Add --price.")


def _options(plan: Plan, quiet: bool) -> ModelOptions:
    return ModelOptions(
        temperature=plan.temperature,
        max_tokens=plan.max_tokens,
        concurrency=plan.concurrency,
        timeout=plan.timeout,
        offline=plan.offline,
        cluster=plan.cluster,
        quiet=quiet,
    )


def _member(spec: Spec, options: ModelOptions, taken: Sequence[str] = ()) -> Member:
    model = make_model(spec, options)
    name, copy = model.name, 1
    while name in taken:
        copy += 1
        name = f"{model.name}#{copy}"
    return Member(name, public_spec(spec), model)
