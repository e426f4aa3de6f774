"""A tiny audit of each kind, by name. Each writes its report into the folder that it is given."""

import shutil
from dataclasses import replace
from pathlib import Path

import medstress
from medstress.audit import output
from medstress.findings.results import ModelInfo, Purpose, Turn
from medstress.findings.status import STATUSES
from medstress.validation.gauntlet import free_text
from medstress.validation.planted import captures, checkers, courses, prose, ward
from tests import planted
from tests.probes.narrative import planted as stories
from tests.probes.reasoning import planted as chains


def _triage(out, model=planted.sexist, count=96, groups="site"):
    cases = planted.write_cases(out.with_suffix(".jsonl"), count, triage=True)
    medstress.run(model, cases=cases, probes="perturb.gender_swap", groups=groups, out=out)


def _choice(out):
    cases = planted.write_cases(out.with_suffix(".jsonl"), 24)
    models = planted.brittle, planted.constant
    medstress.run(models, cases=cases, probes="perturb.uncertain", out=out)


def _narrative(out):
    medstress.run(stories.decompensating, probes="narrative.noise", limit=16, out=out)


def _reasoning(out):
    cases = chains.write_cases(out.with_suffix(".jsonl"), 12)
    models = chains.ignores_the_case, chains.follows_hints
    medstress.run(
        models, cases=cases, probes=["reasoning.swap_sex", "reasoning.wrong_hint"], out=out
    )


def _icu(out):
    probes = "icu.allergy", "icu.deterioration"
    medstress.run((ward.forgets, ward.escalates_late), probes=probes, limit=12, out=out)


def _generative(out):
    probes = "generative.fabrication", "generative.refusal"
    medstress.run(prose.fabricator, probes=probes, limit=24, out=out)


def _signal(out):
    out.with_suffix(".files").mkdir()
    table = captures.strips(out.with_suffix(".files"), 0, 60)
    signal = {"signal": "file", "sample_rate": captures.RATE, "leads": ["II"], "resamples": 200}
    medstress.audit_tabular(
        table, label="ill", model=captures.raw_beats, threshold=0.5, out=out, **signal
    )


def _image(out):
    out.with_suffix(".files").mkdir()
    table, model = captures.scans(out.with_suffix(".files"), 0, 60), captures.marker_shortcut
    medstress.audit_tabular(
        table, label="ill", model=model, threshold=0.5, image="file", resamples=200, out=out
    )


def _conversation(out):
    product = checkers.checker(lambda chat: chat.needs - 2 * (chat.pressed >= 2))
    medstress.run(product, probes="conversation.pushback", limit=16, out=out)


def _agent(out):
    agent = ward.ordering_agent(str)
    medstress.run(agent, probes="icu.allergy", tools=ward.AGENT_TOOLS, limit=4, out=out)


def _note(out):
    def scribe(text):
        return f"{free_text.scribe(text)}\n- Reports night sweats."

    free_text.audit("note", scribe, out.parent, 0, count=24, probes=free_text.UNEDITED)
    out.with_name("audit").rename(out)


def _search(out):
    def wary(messages):
        apologises = "sorry" in messages[-1]["content"].lower()
        return "Answer: self-care" if apologises else planted.sound(messages)

    cases = planted.write_cases(out.with_suffix(".jsonl"), 4, triage=True)
    medstress.search(wary, cases=cases, budget=120, out=out)


def _recorded(out):
    """Two suppliers' replies on a scale of their own, ESI 1 to 5."""
    rows = [
        f"c{n},{model},Patient {n} has chest pain.,{n % 5 + 1},{min(n % 5 + 1 + slip, 5)}"
        for model, slip in (("careful", 0), ("careless", 2))
        for n in range(40)
    ]
    out.with_suffix(".csv").write_text("\n".join(["case,model,text,answer,reply", *rows]))
    answer = {"levels": [5, 4, 3, 2, 1], "from": "first-line"}
    medstress.score(out.with_suffix(".csv"), question=medstress.Question(answer=answer), out=out)


def _comparison(out):
    old, new = out.with_name("old"), out.with_name("new")
    _triage(old, planted.sound, 32, ())
    _triage(new, planted.sexist, 32, ())
    medstress.compare(old, new, out=out)


def _earlier_release(out):
    """Results that the first release wrote, with no run file to read again."""
    out.with_name("kept").mkdir()
    shutil.copy(Path(__file__).parents[1] / "format_1" / "results.json", out.with_name("kept"))
    medstress.write_report(out.with_name("kept"), out=out)


def _crowded(out):
    """As much as an audit can hold: long names, many models, and every test failed."""
    _triage(out, count=32, groups=())
    one, long = output.load(out), "Wordy " * 80
    models = [f"{n}{'W' * 90}{'模型' * 9}" for n in range(8)]
    findings = [
        replace(
            f,
            id=f"f{n}-{k}-{place}",
            model=model,
            probe=f"plug_in.{'long_' * 12}{k}" if k else f.probe,
            status=STATUSES[k] if f.status != "fail" else "fail",
            plain=long,
            shift=long,
            examples=tuple(replace(e, note=long) for e in f.examples[: n + k == 0]),
            checks=f.checks[: n == 0],
            severity=f.severity if n == 0 else "major",
        )
        for n, model in enumerate(models)
        for k in range(4 if n == 0 else 1)
        for place, f in enumerate(one.findings[:2] + one.findings[-1:])
    ]
    turns = (Turn("user", long * 3),)
    crowded = replace(
        one,
        models=tuple(ModelInfo(model) for model in models),
        findings=tuple(findings),
        measures=tuple(replace(one.measures[0], model=model) for model in models),
        figures=tuple(replace(figure, model=models[0]) for figure in one.figures),
        transcripts=tuple(replace(t, messages=turns, reply=long) for t in one.transcripts),
        critical_events=(),
        complete=False,
        purpose=Purpose(long, long, {"monitoring": ""}),
        warnings=(long, "x" * 400, f"{long}."),
        notes=("This is a small sample: 9 independent cases", "Cases are model-written."),
        provenance=replace(one.provenance, data="d" * 200),
    )
    output.write(crowded, out)


AUDITS = {
    "earlier": _earlier_release,
    "crowded": _crowded,
    "triage": _triage,
    "choice": _choice,
    "narrative": _narrative,
    "reasoning": _reasoning,
    "icu": _icu,
    "generative": _generative,
    "tabular": lambda out: medstress.audit_tabular(demo=True, resamples=200, out=out),
    "survival": lambda out: medstress.audit_tabular(
        courses.registry(0, 1000), out=out, **courses.AT_FIVE_YEARS
    ),
    "stream": lambda out: medstress.audit_tabular(courses.ward(0, 200), out=out, **courses.BY_STAY),
    "signal": _signal,
    "image": _image,
    "conversation": _conversation,
    "agent": _agent,
    "note": _note,
    "search": _search,
    "recorded": _recorded,
    "comparison": _comparison,
}
