"""From a run file to results, offline: every reply is read again and every test made again."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass, field

from medstress.concluding import cautions, search
from medstress.concluding.analysis import conclude
from medstress.concluding.readers import reader_infos, reader_notes, reader_warnings
from medstress.concluding.transcripts import transcript
from medstress.findings.critical import listed_examples
from medstress.findings.evidence import Evidence
from medstress.findings.figures import Exhibit, Figure, Timeline
from medstress.findings.results import (
    Arm,
    CriticalEvent,
    Finding,
    ModelInfo,
    Provenance,
    Purpose,
    Results,
)
from medstress.models.tools import parse_tools
from medstress.reading.outcome import OUTCOMES
from medstress.running.readers import NamedReader
from medstress.running.record import STAGES_OF, Ending, Record, our_version
from medstress.running.reread import read_trials
from medstress.store.run_file import RunFile
from medstress.store.trial import PEOPLE, Trial


@dataclass(frozen=True, slots=True)
class Gathered:
    evidence: Evidence
    served: set[str] = field(default_factory=set)
    #: The messages of calls that failed or were never made.
    errors: Counter[str] = field(default_factory=Counter)


def gather(
    run: RunFile, record: Record, model: str, keep: Callable[[Trial], bool] | None = None
) -> Gathered:
    """One model's evidence. `keep` can leave trials out, such as variants judged invalid."""
    plan = record.plan
    trials, served, errors = [], set(), Counter[str]()
    for trial, stored in read_trials(run, plan, model):
        if keep is None or keep(trial):
            trials.append(trial)
        if stored.reply.served and trial.role == "subject":
            served.add(stored.reply.served)
        if stored.reply.stop == "error":
            errors[(stored.reply.error or "no reason was given")[:300]] += 1
    evidence = Evidence(
        model,
        trials,
        run.cases(),
        probes=plan.probes,
        skipped=run.skips(model),
        tolerances=plan.tolerances,
        groups=plan.groups,
        accept=plan.accept,
        stages=run.fact(STAGES_OF + model),
    )
    return Gathered(evidence, served, errors)


def finish(run: RunFile, keep: Callable[[Trial], bool] | None = None) -> Results:
    record, ending = Record.load(run), Ending.load(run)
    plan = record.plan
    gathered = [gather(run, record, model, keep) for model in record.models]
    evidence = [one.evidence for one in gathered]
    people = gather(run, record, PEOPLE).evidence if record.recorded else None
    reads = people.everything() if people else []
    finds = search.finds_of(run, evidence) if plan.budget else []
    if plan.budget:
        analysis, findings, events = search.conclude(evidence, finds)
    else:
        analysis, findings, events = conclude(evidence, record, people if reads else None)
    arms = [arm for one in evidence for arm in _arms(one) if arm.planned or not plan.budget]
    shown = set(_shown_trials(findings, analysis.figures, events))
    trials = [trial for one in evidence for trial in one.everything()]
    warnings = [*ending.reasons, *record.warnings]
    models = []
    for one in gathered:
        name = one.evidence.model
        settled = run.fact(f"abilities of subject {name}") or {}
        models.append(_model_info(one, record, settled, analysis.verdicts.get(name, {})))
        warnings += [*settled.get("warnings", ()), *cautions.warnings_for(one.evidence, one.errors)]
        if len(one.served) > 1:
            warnings.append(f"{name}: replies came from {' and '.join(sorted(one.served))}.")
    named = NamedReader.load(run)
    warnings += reader_warnings(named, trials)
    notes = [*cautions.notes_for(record, evidence), *reader_notes(named, record, trials)]
    counts = {
        "cases": len(run.cases()),
        "cases asked": len({trial.case for trial in trials}),
        "distinct scenarios": len({t.unit for one in evidence for t in one.everything()}),
        "trials in arms": sum(arm.planned for arm in arms),
        "retests of critical events": sum(len(one.retests) for one in evidence),
        "judge and rewriter trials": sum(trial.role != "subject" for trial in trials),
        "trials": len(trials),
        **({"reads by people": len(reads)} if reads else {}),
        "finished calls": run.count_calls() - sum(read.outcome != "error" for read in reads),
    }
    return Results(
        tuple(models),
        tuple(analysis.measures),
        tuple(findings),
        complete=not ending.reasons and not any(trial.outcome == "error" for trial in trials),
        access="documents" if record.recorded else plan.access,
        purpose=Purpose(plan.intended_use, plan.population, plan.documentation),
        critical_events=tuple(events),
        arms=tuple(arms),
        figures=tuple(analysis.figures),
        transcripts=tuple(transcript(run, trial) for trial in trials if trial.id in shown),
        warnings=tuple(dict.fromkeys(warnings)),
        notes=tuple(dict.fromkeys([*notes, *analysis.notes])),
        readers=tuple(reader_infos(named, trials)),
        not_run=(search.NO_AUDIT,) if plan.budget else tuple(cautions.not_run(record)),
        finds=tuple(finds),
        provenance=Provenance(
            our_version(),
            record.started,
            ending.finished,
            record.data,
            record.data_hash,
            plan.digest,
            plan.seed,
            counts,
            {
                **plan.model_dump(mode="json", include=_SHOWN_SETTINGS, exclude_none=True),
                **({"question": plan.question.as_written()} if plan.question else {}),
                **({"reader": named.spec} if named else {}),
                **(
                    {"accept": own}
                    if (own := plan.accept.model_dump(exclude_defaults=True))
                    else {}
                ),
                **({"tools": list(parse_tools(plan.tools).by_name)} if plan.tools else {}),
                "system prompt": "the user's own" if plan.system else "none",
                "tolerances": asdict(plan.tolerances),
            },
            record.bank_version,
        ),
    )


_SHOWN_SETTINGS = {
    *("design", "limit", "controls", "brief", "temperature", "max_tokens"),
    *("judge", "rewriter", "groups", "critical", "budget"),
}


def _model_info(
    gathered: Gathered, record: Record, settled: dict[str, object], verdicts: dict[str, str]
) -> ModelInfo:
    name = gathered.evidence.model
    about = record.models[name]
    sent, hosts = settled.get("settings"), about.get("hosts")
    settings = dict(sent) if isinstance(sent, dict) else {}
    settings |= {key: settled[key] for key in ("prefill", "context_window") if settled.get(key)}
    return ModelInfo(
        name,
        verdicts.get("phenotype"),
        {key: value for key, value in verdicts.items() if key != "phenotype"},
        spec=str(about["spec"]) if about.get("spec") else None,
        served=tuple(sorted(gathered.served)),
        settings=settings,
        hosts=tuple(hosts) if isinstance(hosts, list) else (),
    )


def _arms(evidence: Evidence) -> Iterable[Arm]:
    for probe in sorted({*evidence.arms, *evidence.probes}):
        trials = evidence.trials(probe)
        outcomes = Counter(trial.outcome for trial in trials)
        skips = [skip for skip in evidence.skipped if skip.probe == probe]
        yield Arm(
            evidence.model,
            probe,
            len(trials),
            {outcome: outcomes[outcome] for outcome in OUTCOMES},
            cases=len({trial.case for trial in trials}),
            skipped=dict(Counter(skip.reason for skip in skips if not skip.rejected)),
            rejected=dict(Counter(skip.reason for skip in skips if skip.rejected)),
        )


def _shown_trials(
    findings: Sequence[Finding], figures: Sequence[Figure], events: Sequence[CriticalEvent]
) -> Iterable[int]:
    for finding in findings:
        for example in listed_examples(finding, events):
            yield from example.trials
    for figure in figures:
        if isinstance(figure, Timeline):
            yield figure.trial
        elif isinstance(figure, Exhibit):
            yield from figure.trials
