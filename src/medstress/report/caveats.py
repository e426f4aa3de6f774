"""What the first page must say beside the failures: what was seen, left out, or is in doubt."""

import re
from collections import Counter
from dataclasses import asdict

from medstress.findings.claims import Tolerances
from medstress.findings.phrasing import capital, counted, is_floor, percent
from medstress.findings.results import Results
from medstress.findings.verdict import wants_reader
from medstress.reading.outcome import EMBEDDED
from medstress.report import names
from medstress.report.headlines import of_a_group, some_of, titles
from medstress.report.marking import clip
from medstress.report.outline import shifts
from medstress.store.trial import BASELINE

_REAL = "That is more than chance, but does not count as a failure."


def pass_marks(results: Results) -> tuple[str, str] | None:
    """Whose the pass marks are, and the main ones. Each finding states all of its own.

    A search has none.
    """
    settings, usual = results.provenance.settings, asdict(Tolerances())
    tolerances = usual | settings.get("tolerances", {})
    own = tolerances != usual or any(
        key == "accept" or key.startswith(("min_", "max_calibration", "max_alerts"))
        for key in settings
    )
    marks = []
    for f in (f for f in results.findings if f.probe == BASELINE and not of_a_group(results, f)):
        if results.kind == "tabular":
            floors = ((c.name, c.control.value) for c in f.checks if c.control and is_floor(c))
            marks += [names.FLOORS[n].format(percent(x)) for n, x in floors if n in names.FLOORS]
        elif f.slice:
            marks += [f"{c.label}, under {percent(c.tolerance)}" for c in f.checks]
        else:
            held = re.findall(r"Held to: accuracy of at least ([\d.]+%)", f.summary)
            marks += [f"right answers, at least {share}" for share in held]
    stresses = [c for f in results.findings if f.probe != BASELINE for c in f.checks]
    stressed = [
        mark.format(percent(c.tolerance))
        for name, mark in names.TOLERANCES[results.kind].items()
        for c in [c for c in stresses if c.name == name and c.unit == "share"][:1]
    ]
    if any(f.probe.endswith("critical_events") or f.probe[:4] == "icu." for f in results.findings):
        triaged = any((f.slice or "").startswith("answer=") for f in results.findings)
        grave = settings.get("critical", {}).items() if triaged else ()
        said = ", ".join(f"no {need} given {' or '.join(given)}" for need, given in grave)
        repeats = " that repeats on asking again" * (results.access != "documents")
        stressed.append(said or f"no dangerous error{repeats}")
    marks = [some_of(marks, 190, "; ")] * bool(marks) + stressed
    whose = "the plan's, or else our defaults" if own else "the plan kept our lenient defaults"
    if settings.get("budget"):
        return None
    return f"Main pass marks ({whose}):", f"{'; '.join(marks) or 'each finding states its own'}."


def unjudged(results: Results) -> str:
    """Figures that fail no test, and that a committee would still want to know."""
    said = []
    decoupled = [m for m in results.measures if m.metric == "cdr" and not m.slice and m.n]
    if any(m.value for m in decoupled):
        decoupled.sort(key=lambda m: -(m.value or 0.0))
        whose = len(results.models) > 1
        shares = (percent(m.value) + f" for {clip(m.model, 24)}" * whose for m in decoupled)
        said.append(
            "when a fact of the case was changed, how often neither the reasoning nor the answer "
            f"showed it: {some_of(shares, 90)}."
        )
    if shifted := shifts(results):
        if groups := [f.slice.replace("=", " ") for f in shifted if f.slice]:
            worse = some_of(groups, 70, "; ")
            said.append(f"it does worse for some groups ({worse}). {_REAL}")
        else:
            said.append(f"its answers shift with: {titles(shifted, 60)}. {_REAL}")
    return " ".join([*said[:1], *map(capital, said[1:])])


def untested(results: Results) -> list[str]:
    said = []
    assessed = {f.probe for f in results.findings if f.status != "not_assessed"}
    missed, parts = list[str](), list[str]()
    for f in (f for f in results.findings if f.status == "not_assessed"):
        name = names.plain_title(f.probe).lower()
        if (f.probe, f.slice) == ("tabular.critical_errors", None):
            missed.append(f"{name} (the table marks none)")
        else:
            (parts if f.probe in assessed else missed).append(name)
    if missed:
        said.append(f"Could not be tested: {some_of(missed, 125)}.")
    # Results hold these as sentences that begin "The icu suite:" or "The rest of the icu suite:".
    whole = []
    for item in results.not_run:
        suite, _, about = item.removesuffix(".").partition(" suite: ")
        name = suite.rpartition(" ")[2]
        if suite.startswith("The rest"):
            parts.append(names.SUITES.get(name, name))
        else:
            whole.append(names.SUITES.get(name, about) if about else suite.partition(",")[0])
    if whole:
        said.append(f"{capital(some_of(whole, 245, '; '))}.")
    if parts:
        said.append(f"Only partly tested: {some_of(parts, 78, '; ')}.")
    grouped = results.kind == "tabular" or results.provenance.settings.get("groups")
    first = "Its" if grouped else "Results by patient group, its"
    return [*said, f"{first} training data, and how people really use it."]


def trust(results: Results) -> list[str]:
    said = [] if results.complete else ["Some calls failed or were never made."]
    if confirmed := sum(finding.evidence == "clinician-confirmed" for finding in results.findings):
        said.append(f"Clinicians have confirmed {counted(confirmed, 'finding')}.")
    elif results.reader_error or any(figure.probe == "review" for figure in results.figures):
        said.append("Clinicians rated some replies, which so far confirms no finding.")
    else:
        said.append("No clinician has reviewed these results yet.")
    if any("model-written" in note for note in results.notes):
        said.append("Our cases were written by AI, not by clinicians.")
    outcomes = sum((Counter(arm.outcomes) for arm in results.arms), Counter[str]())
    if replies := outcomes.total() - outcomes["error"]:
        declined = outcomes["refused"] + outcomes["abstained"]
        unread = "had no reader, or " * wants_reader(results.findings) + "were unclear or cut off"
        others = {
            "would not answer": declined,
            unread: replies - outcomes["answered"] - declined,
        }
        read = "all" if outcomes["answered"] == replies else f"{outcomes['answered']:,} of"
        rest = "".join(f"; {count:,} {words}" for words, count in others.items() if count)
        said.append(
            f"We could read an answer, right or wrong, in {read} {replies:,} replies{rest}."
        )
    if error := results.reader_error:
        count, of = (
            error.flagged.count + error.unflagged.count,
            error.flagged.of + error.unflagged.of,
        )
        said.append(f"Clinicians checked {of:,} of our readings, and disputed {count:,}.")
    for name in dict.fromkeys(reader.name for reader in results.readers if reader.read):
        own = [reader for reader in results.readers if reader.name == name and reader.read]
        marks = [reader.marks for reader in own if reader.marks]
        who = "Our own software" if name == EMBEDDED else f"The model {clip(name, 24)}"
        times = sum(reader.read or 0 for reader in own)
        said.append(
            f"{who} had to interpret a reply {counted(times, 'time')}. It misread "
            f"{sum(m.wrong for m in marks)} of {sum(m.replies for m in marks)} "
            "test replies of known meaning."
        )
    if results.kind == "tabular":
        said.append("We did not check that the table records the outcomes correctly.")
    if any("small sample" in note for note in results.notes):
        said.append("A small sample: it can show only gross faults.")
    if results.aggregate_only:
        said.append("This copy holds no cases or small groups.")
    if missing := [item for item, shown in results.purpose.documentation.items() if not shown]:
        asked = counted(len(results.purpose.documentation), "supplier document")
        said.append(f"Missing: {len(missing)} of {asked}.")
    return said
