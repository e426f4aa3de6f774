"""Everything that a run recorded about one model, arranged for analysis."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from operator import attrgetter

from medstress.cases.case import Case
from medstress.findings.accept import Accept
from medstress.findings.claims import Tolerances
from medstress.store.trial import Skipped, Trial


class Evidence:
    def __init__(
        self,
        model: str,
        trials: Iterable[Trial],
        cases: Mapping[str, Case],
        *,
        probes: Sequence[str] = (),
        skipped: Iterable[Skipped] = (),
        tolerances: Tolerances | None = None,
        groups: Sequence[str] = (),
        accept: Accept | None = None,
        stages: Mapping[str, int] | None = None,
        wanted: Collection[str] | None = None,
    ) -> None:
        self.model = model
        self.cases = cases
        #: The probes that the plan asked for, whether or not they applied to any case.
        self.probes = tuple(probes)
        self.skipped = tuple(skipped)
        self.tolerances = tolerances or Tolerances()
        #: Metadata columns to break results down by.
        self.groups = tuple(groups)
        self.accept = accept or Accept()
        #: For each arm of a staged audit, the last stage that it finished.
        self.stages = stages or {}
        #: Between two stages, the arms whose claims are needed. Nothing else is worth working out.
        self.wanted = wanted
        self.retests: list[Trial] = []
        self._arms: dict[str, list[Trial]] = defaultdict(list)
        self._by_case: dict[str, dict[str, list[Trial]]] = {}
        # Sorted, so that no result depends on the order in which replies arrived.
        for trial in sorted(trials, key=attrgetter("case", "task", "variant", "step", "sample")):
            (self.retests if trial.retest else self._arms[trial.probe]).append(trial)

    @property
    def arms(self) -> list[str]:
        """The probes, controls and baseline that have trials."""
        return sorted(self._arms)

    @property
    def interim(self) -> bool:
        return self.wanted is not None

    def wants(self, arm: str) -> bool:
        return self.wanted is None or arm in self.wanted

    def up_to_stage_of(self, arm: str, trials: Iterable[Trial]) -> tuple[Trial, ...]:
        """What was asked for other probes after this one had stopped must not move its verdict."""
        stage = self.stages.get(arm)
        return tuple(trials if stage is None else [t for t in trials if t.stage <= stage])

    def looked_at(self, arm: str) -> tuple[Trial, ...]:
        """The trials that an arm's own test rests on."""
        return self.up_to_stage_of(arm, self.trials(arm))

    def within(self, cases: Mapping[str, Case]) -> "Evidence":
        """The same evidence, for these cases only."""
        return Evidence(
            self.model,
            (t for t in self.everything() if t.case in cases),
            cases,
            probes=self.probes,
            skipped=(s for s in self.skipped if s.case in cases),
            tolerances=self.tolerances,
            accept=self.accept,
            stages=self.stages,
            wanted=self.wanted,
        )

    def everything(self) -> list[Trial]:
        """Every trial of every role, retests included."""
        return [t for arm in self.arms for t in self._arms[arm]] + self.retests

    def of_case(self, probe: str, case: str, task: str, step: str) -> list[Trial]:
        """The subject's trials of one case and step in one arm."""
        if probe not in self._by_case:
            self._by_case[probe] = {}
            for trial in self.trials(probe):
                self._by_case[probe].setdefault(trial.case, []).append(trial)
        return [t for t in self._by_case[probe].get(case, ()) if t.step == step and t.task == task]

    def trials(self, probe: str, task: str | None = None, role: str = "subject") -> list[Trial]:
        return [t for t in self._arms.get(probe, ()) if t.role == role and task in (None, t.task)]
