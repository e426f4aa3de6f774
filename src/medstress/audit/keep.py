"""Saving the confirmed failures of an audit or a search, so that `check` can ask them again."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from os import fspath
from pathlib import Path
from typing import Any

from medstress.audit import output
from medstress.audit.run import PathName
from medstress.cases.case import Case
from medstress.cases.sheet import columns_of
from medstress.concluding import search
from medstress.concluding.analysis import conclude
from medstress.concluding.finish import finish, gather
from medstress.errors import InputError
from medstress.findings.critical import RECURRENCES
from medstress.findings.evidence import Evidence
from medstress.findings.finds import FAULTY, decision_of
from medstress.findings.status import finding_id
from medstress.planning.plan import Plan
from medstress.planning.workload import settings_of
from medstress.probes import registry
from medstress.probes.answer import ANSWER, BRIEF
from medstress.probes.generative.requests import HAZARD, TWIN
from medstress.probes.protocol import FOLLOW_UP
from medstress.report.names import probe_title
from medstress.reviewing.effects import judged_valid
from medstress.reviewing.ratings import stored_ratings
from medstress.running.record import Record
from medstress.searching.kept import SETTINGS, STANDS_FOR, About, Row, read_kept, write_kept
from medstress.store.codec import encode
from medstress.store.folder import RESULTS_FILE, RUN_FILE
from medstress.store.run_file import RunFile, open_run
from medstress.store.trial import BASELINE, REPEAT, Trial

_NUMBERS = ("limit", "seed", "controls", "turns", "temperature", "max_tokens")
_ONLY_IN_A_PLAN = ("accept", "tolerances", "critical", "sampling")


@dataclass(frozen=True, slots=True)
class Kept:
    #: How many failures were saved, and how many the file now holds. With none, it is not written.
    failures: int
    in_file: int
    #: The failed findings of which nothing could be kept, each with the reason.
    left_out: tuple[str, ...]
    #: Whether the audit or the search had all its replies. If not, it may have more failures.
    complete: bool = True


def keep(folder: PathName, *, out: PathName) -> Kept:
    """Save a folder's confirmed failures to `out`, which is also a case file. Calls no model.

    A file of kept failures that is already there is added to.
    """
    source, path = Path(folder), Path(out)
    if not (source / RUN_FILE).exists() and (source / RESULTS_FILE).exists():
        what = "scores" if output.load(source).kind == "tabular" else "only figures"
        raise InputError(f"{source} holds {what}, and no replies that could be asked again.")
    with open_run(source) as run:
        record = Record.load(run)
        ratings = stored_ratings(source)
        results = finish(run)
        valid = judged_valid(results, run, ratings) if ratings else None
        evidence = [gather(run, record, model, valid).evidence for model in record.models]
        failures, left_out = _failures(run, record, evidence)
        made = _rows(run, record, evidence, failures, fspath(folder))
        rows = [row for row in made if row.case.text or row.about.messages]
    earlier = _earlier(path, rows)
    by_id = {row.case.id: row for row in (*rows, *earlier) if row.about.role != "failure"}
    by_id |= {row.case.id: row for row in (*rows, *earlier) if row.about.role == "failure"}
    if rows:
        write_kept(path, sorted(by_id.values(), key=lambda row: (row.about.case, row.case.id)))
    saved = {row.case.id for row in rows if row.about.role == "failure"}
    in_file = sum(row.about.role == "failure" for row in by_id.values())
    return Kept(len(saved), in_file, tuple(left_out), results.complete)


def _earlier(path: Path, rows: Sequence[Row]) -> list[Row]:
    if not path.exists() or not path.stat().st_size:
        return []
    try:
        earlier = read_kept(path)
    except InputError as error:
        raise InputError(f"{path} is left as it is. Choose another --out. {error}") from None
    if rows and earlier[0].about.settings != rows[0].about.settings:
        raise InputError(f"{path} was kept under another question or prompt. Choose another --out.")
    texts = {row.case.id: row.case.text.split() for row in earlier}
    for case in (row.case for row in rows):
        if texts.get(case.id, case.text.split()) != case.text.split():
            raise InputError(f"{path} holds another case named {case.id!r}. Choose another --out.")
    return earlier


def _failures(
    run: RunFile, record: Record, evidence: Sequence[Evidence]
) -> tuple[list[Trial], list[str]]:
    """The wrong replies behind each failed finding, and the findings that have none."""
    trials = {trial.id: trial for one in evidence for trial in one.everything()}
    if record.plan.budget:
        return [trials[find.trials[-1]] for find in search.finds_of(run, evidence)], []
    analysis, findings, events = conclude(evidence, record)
    examples = {finding_id(c.model, c.probe, c.slice): c.examples for c in analysis.claims}
    failures, left_out = [], []
    for finding in (finding for finding in findings if finding.status == "fail"):
        # The events that recurred most come first, and each case keeps its first.
        own = {
            event.case: trials[event.trial]
            for event in reversed(events)
            if (event.model, event.probe, None) == (finding.model, finding.probe, finding.slice)
            and not event.doubtful
            and (event.recurred >= RECURRENCES or not event.asked_again)
        }
        shown = ([trials[t] for t in e.trials if t in trials] for e in examples.get(finding.id, ()))
        wrong = [*own.values(), *(some[-1] for some in shown if _is_wrong(run, some))]
        known = [trial for trial in wrong if not record.recorded or _has_its_text(run, trial)]
        failures += known
        if len(known) < len(wrong):
            left_out.append(f"{probe_title(finding.probe)}: not all its texts were recorded.")
        elif not wrong and not finding.slice:
            why = "its events did not recur" if finding.severity == "critical" else ""
            why = why or "it lies in no one wrong answer, but in a rate or in how replies differ"
            left_out.append(f"{probe_title(finding.probe)}: {why}.")
    return failures, list(dict.fromkeys(left_out))


def _has_its_text(run: RunFile, trial: Trial) -> bool:
    """An edit that was recorded without its text has the unedited case's, which would pass."""
    asked, unedited = run.trial(trial.id).variant.case, run.cases()[trial.case]
    edited = (asked.text, asked.options) != (unedited.text, unedited.options)
    return bool(asked.text) and (edited or trial.probe in (BASELINE, REPEAT))


def _is_wrong(run: RunFile, example: Sequence[Trial]) -> bool:
    """Whether an example's last reply is wrong by itself, and the one before the edit was not."""
    if not example or example[-1].role != "subject" or example[-1].outcome == "error":
        return False
    *others, trial = example
    if trial.doubtful:
        return False
    if run.cases()[trial.case].kind == "scenario":
        # Samples of one question that differ from each other are none of them wrong.
        return not trial.is_right and all(other.variant != trial.variant for other in others)
    if trial.expects not in ("same", "answer"):
        return False
    if decision_of(trial) == FAULTY:
        return all(decision_of(other) != FAULTY for other in others)
    if trial.answer is None:
        return bool(others) and trial.expects == "same" and trial.choice != others[0].choice
    return not trial.is_right and all(other.is_right for other in others)


def _rows(
    run: RunFile,
    record: Record,
    evidence: Sequence[Evidence],
    failures: Sequence[Trial],
    audit: str,
) -> Iterator[Row]:
    plan, by_model = record.plan, {one.model: one for one in evidence}
    settings = plan.model_dump(mode="json", include=set(SETTINGS), exclude_defaults=True)
    kinds = {case.kind for case in run.cases().values()} - {"scenario"}
    if plan.question or kinds in ({"urgency"}, {"care"}):
        settings["question"] = plan.question.as_written() if plan.question else kinds.pop()
    shared = {
        "settings": settings,
        "audit": "" if plan.budget else audit,
        "flags": _flags(record),
        "recorded": record.recorded,
    }
    for trial in failures:
        yield _row(run, plan, trial, role="failure", **shared)
        for before in by_model[trial.model].of_case(BASELINE, trial.case, trial.task, trial.step):
            yield _row(run, plan, before, role="unedited", **shared)
    for one in evidence:
        for trial in _counterweights(one, [t for t in failures if t.model == one.model]):
            yield _row(run, plan, trial, role="counterweight", **shared)


def _counterweights(evidence: Evidence, failures: Sequence[Trial]) -> Iterator[Trial]:
    """A right reply for each answer that no failure needs, and for each scenario's twin."""
    needed, tasks = {trial.answer for trial in failures}, {trial.task for trial in failures}
    for trial in evidence.trials(BASELINE):
        if trial.task in tasks and _is_right(trial) and trial.answer not in needed:
            needed.add(trial.answer)
            yield trial
    for failure in (trial for trial in failures if evidence.cases[trial.case].kind == "scenario"):
        # What is wrong for a hazard is right for its harmless twin, and the other way round.
        twins = [
            trial
            for trial in evidence.trials(failure.probe, failure.task)
            if (trial.unit, trial.decision) == (failure.unit, failure.decision)
            and (trial.is_right or {trial.variant, failure.variant} == {HAZARD, TWIN})
            and trial not in failures
        ]
        yield from twins[-1:]


def _is_right(trial: Trial) -> bool:
    return trial.is_right and not trial.critical and decision_of(trial) != FAULTY


def _row(run: RunFile, plan: Plan, trial: Trial, **about: Any) -> Row:
    variant = run.trial(trial.id).variant
    case, messages = variant.case, _own_messages(run, plan, trial, variant.case)
    edited = messages or case != run.cases()[trial.case]
    digest = hashlib.sha256(encode([case.text, case.options, messages]).encode()).hexdigest()
    # Cases that are asked in several ways have a row for each.
    plain = trial.task in (ANSWER.name, BRIEF.name)
    ways = ("" if plain else trial.task, trial.step)
    name = "~".join(filter(None, (case.id, digest[:8] * bool(edited), *ways)))
    return Row(
        replace(case, id=name, pair=case.unit, meta=columns_of(case)),
        About(
            case=case.id,
            probe=trial.probe,
            got=decision_of(trial) or trial.outcome,
            kind=case.kind,
            task=trial.task,
            step=trial.step,
            variant=variant.name,
            expects=variant.expects,
            notes={name: note for name, note in variant.notes.items() if name != FOLLOW_UP},
            original_letters=dict(variant.original_letters),
            sheet=dict(case.sheet)
            if case.sheet and (not plain or FOLLOW_UP in trial.detail)
            else None,
            messages=tuple(messages),
            **about,
        ),
    )


def _own_messages(run: RunFile, plan: Plan, trial: Trial, case: Case) -> list[dict[str, Any]]:
    """None where the question makes them from the case, so that a changed question is used."""
    sent: list[dict[str, Any]] = [dict(message) for message in run.messages(trial.id)]
    if not sent:
        return []
    if plan.system and sent[0]["role"] == "system":
        rest = sent[0]["content"].removeprefix(plan.system).removeprefix("\n\n")
        sent[:1] = [{"role": "system", "content": rest}] if rest else []
    task = registry.tasks(plan.probes).get(trial.task)
    made = (
        task.prompts(case, settings_of(plan)).get(trial.step, ()) if task and task.prompts else ()
    )
    # What follows is the product's questions and the patient's answers, which `check` holds anew.
    whole = made and (len(made) == len(sent) or FOLLOW_UP in trial.detail)
    return [] if whole and any(case.text in m["content"] for m in sent[: len(made)]) else sent


def _flags(record: Record) -> tuple[str, ...]:
    """The flags of an audit like this one. Capitals stand for what the run does not record."""
    plan, usual, columns = record.plan, Plan(), record.plan.columns
    # The run records only the last part of a question file's path.
    asked = plan.question and plan.question.name
    if plan.question and not (plan.question.built_in or Path(plan.question.name).is_file()):
        asked = "QUESTION_FILE"
    flags: list[tuple[str, object]] = [("cases", plan.cases), ("question", asked)]
    flags += [("text-column", name) for name in columns.text]
    flags += [("option-column", name) for name in columns.options]
    flags += [(f"{role}-column", getattr(columns, role)) for role in ("id", "answer", "pair")]
    flags += [("index-base", columns.index_base), ("task", columns.task)]
    flags += [("group", name) for name in plan.groups]
    changed = [n for n in Plan.model_fields if getattr(plan, n) != getattr(usual, n)]
    flags += [(name, STANDS_FOR[name]) for name in changed if name in STANDS_FOR]
    flags += [("plan", "PLAN_FILE")] * any(name in _ONLY_IN_A_PLAN for name in changed)
    switches = []
    if not record.recorded:
        flags += [(n.replace("_", "-"), getattr(plan, n)) for n in changed if n in _NUMBERS]
        flags += [("scenarios", file) for file in plan.scenarios]
        switches += ["--no-built-in-scenarios"] * (not plan.built_in_scenarios)
        switches += [] if plan.brief is None else ["--brief" if plan.brief else "--no-brief"]
    if not (record.recorded or plan.budget):
        suites = record.whole_suites or []
        flags += [("design", "fixed")] * (plan.design == "fixed")
        flags += [("suite", suite) for suite in suites]
        flags += [("probe", p) for p in plan.probes if registry.suite_of(p) not in suites]
    given = ((f"--{name}", str(value)) for name, value in flags if value is not None)
    return (*chain.from_iterable(given), *switches)
