"""What a run file says about its own run, beside the calls and trials."""

from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from importlib.metadata import version

from medstress.errors import StoreError
from medstress.planning.plan import Plan, checked_plan
from medstress.store.run_file import RunFile

#: Before a model's name, the fact that holds the last stage that each of its arms finished.
STAGES_OF = "stages of "


def now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%d %H:%M UTC")


def our_version() -> str:
    return version("medstress")


@dataclass(frozen=True, slots=True)
class Record:
    """Written before the first call."""

    plan: Plan
    #: By model name: its `spec` and its `hosts`.
    models: dict[str, dict[str, object]]
    data: str
    data_hash: str
    #: Whether the cases are the built-in bank's.
    built_in: bool = False
    #: Whether the replies were supplied, so that nothing can be asked again.
    recorded: bool = False
    warnings: list[str] = field(default_factory=list)
    version: str = field(default_factory=our_version)
    started: str = field(default_factory=now)
    bank_version: int | None = None
    #: The suites that were run whole. The first release did not record them.
    whole_suites: list[str] | None = None
    #: Whether the ids of its review items have always named the reply. At first they did not.
    sealed_items: bool = True

    def save(self, run: RunFile) -> None:
        plan = self.plan.model_dump(mode="json")
        run.set_fact("record", {**asdict(self), "plan": plan, "models": list(self.models.items())})

    @classmethod
    def load(cls, run: RunFile) -> "Record":
        values = run.fact("record")
        if values is None:
            raise StoreError(f"{run.path} holds no run yet. Run the same command again.")
        # Runs from before there were stages name no design.
        plan = checked_plan({"design": "fixed", **values["plan"]}, str(run.path))
        # The first release recorded no version of its bank.
        values.setdefault("bank_version", 1 if values.get("built_in") else None)
        values.setdefault("sealed_items", False)
        return cls(**{**values, "plan": plan, "models": dict(values["models"])})


@dataclass(frozen=True, slots=True)
class Ending:
    """Written after each sitting. A run that was killed has none."""

    #: Why calls were left unmade.
    reasons: list[str] = field(default_factory=list)
    finished: str = field(default_factory=now)

    def save(self, run: RunFile) -> None:
        run.set_fact("ending", asdict(self))

    @classmethod
    def load(cls, run: RunFile) -> "Ending":
        values = run.fact("ending")
        return cls(**values) if values else cls(["The run was stopped before its end."], "")
