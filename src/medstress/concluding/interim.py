"""The look after a stage: the final analysis's own tests, for the probes that are still open."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from medstress.cases.case import Case
from medstress.concluding.analysis import staged_analysis
from medstress.findings.claims import Claim
from medstress.findings.evidence import Evidence
from medstress.findings.stages import verdicts
from medstress.findings.status import LAST_STAGE
from medstress.planning.plan import Plan
from medstress.planning.stages import Course
from medstress.probes.tool_use import blocked_by_calls
from medstress.running.reread import read_trials
from medstress.store.run_file import RunFile, StoredTrial
from medstress.store.trial import BASELINE, REPEAT, Trial


def open_claims(
    model: str, trials: Iterable[Trial], cases: Mapping[str, Case], plan: Plan, course: Course
) -> list[Claim]:
    evidence = Evidence(
        model,
        trials,
        cases,
        probes=[probe.name for probe in course.running],
        tolerances=plan.tolerances,
        groups=plan.groups,
        accept=plan.accept,
        stages=course.stages,
        wanted=course.undecided,
    )
    return blocked_by_calls(staged_analysis([evidence]).claims, [evidence])


class StoredLooks:
    """Looks at a run file. Each reads only the replies that are new since the last."""

    def __init__(self, run: RunFile, plan: Plan) -> None:
        self._run, self._plan = run, plan
        self._trials: dict[str, list[Trial]] = defaultdict(list)

    def __call__(self, model: str, course: Course) -> dict[str, str]:
        if course.number == LAST_STAGE:
            return {}
        arms = {BASELINE, REPEAT, *course.stages}

        def is_new(stored: StoredTrial) -> bool:
            place = stored.place
            return (
                stored.variant.stage == course.number and place.probe in arms and not place.retest
            )

        self._trials[model] += (t for t, _ in read_trials(self._run, self._plan, model, is_new))
        claims = open_claims(model, self._trials[model], self._run.cases(), self._plan, course)
        return verdicts(claims, course.undecided, len(self._plan.probes))
