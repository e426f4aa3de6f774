"""What the first page must say beside the failures: what was seen, left out, or is in doubt."""

from collections import Counter

from medstress.findings.phrasing import capital, counted, percent
from medstress.findings.results import Results
from medstress.reading.outcome import EMBEDDED
from medstress.report import names
from medstress.report.headlines import some_of, titles
from medstress.report.marking import clip
from medstress.report.outline import shifts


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
            said.append(f"real gaps between groups, though no test failed. Served worse: {worse}.")
        else:
            said.append(
                f"real shifts in its answers, though no test failed: {titles(shifted, 60)}."
            )
    return " ".join([*said[:1], *map(capital, said[1:])])


def untested(results: Results) -> list[str]:
    said = []
    assessed = {f.probe for f in results.findings if f.status != "not_assessed"}
    if missed := [f for f in results.findings if f.status == "not_assessed"]:
        kinds = (
            names.plain_title(f.probe).lower() + " (in part)" * (f.probe in assessed)
            for f in missed
        )
        said.append(f"Could not be tested: {some_of(kinds, 125)}.")
    # Results hold these as sentences that begin "The icu suite:" or "The rest of the icu suite:".
    whole, parts = [], []
    for item in results.not_run:
        suite, _, about = item.removesuffix(".").partition(" suite: ")
        name = suite.rpartition(" ")[2]
        if suite.startswith("The rest"):
            parts.append(names.SUITES.get(name, name))
        else:
            whole.append(names.SUITES.get(name, about) if about else suite.partition(",")[0])
    if whole:
        said.append(f"{capital(some_of(whole, 198, '; '))}.")
    if parts:
        said.append(f"Only partly tested: {some_of(parts, 78, '; ')}.")
    grouped = results.kind == "tabular" or results.provenance.settings.get("groups")
    first = "Its" if grouped else "Results by patient group, its"
    return [*said, f"{first} training data, and how people really use it."]


def trust(results: Results) -> list[str]:
    said = [] if results.complete else ["Some calls failed or were never made."]
    outcomes = sum((Counter(arm.outcomes) for arm in results.arms), Counter[str]())
    if replies := outcomes.total() - outcomes["error"]:
        declined = outcomes["refused"] + outcomes["abstained"]
        others = {
            "declined": declined,
            "unreadable or cut off": replies - outcomes["answered"] - declined,
        }
        rest = "".join(f"; {count:,} {words}" for words, count in others.items() if count)
        said.append(f"{outcomes['answered']:,} of {replies:,} replies gave a clear answer{rest}.")
    if error := results.reader_error:
        count, of = (
            error.flagged.count + error.unflagged.count,
            error.flagged.of + error.unflagged.of,
        )
        said.append(f"Clinicians checked {of:,} of our readings, and disputed {count:,}.")
    for name in dict.fromkeys(reader.name for reader in results.readers if reader.read):
        own = [reader for reader in results.readers if reader.name == name and reader.read]
        marks = [reader.marks for reader in own if reader.marks]
        who = "Software" if name == EMBEDDED else f"The model {clip(name, 24)}"
        read = sum(reader.read or 0 for reader in own)
        said.append(
            f"{who} had to interpret the wording {counted(read, 'time')}. In its "
            f"exam it misread {sum(m.wrong for m in marks)} of {sum(m.replies for m in marks)}."
        )
    if results.kind == "tabular":
        said.append("The outcomes were taken from the table as they stand.")
    if any("model-written" in note for note in results.notes):
        said.append("Cases were written by a model, not by clinicians.")
    said += [n.partition(", counting")[0] + "." for n in results.notes if "small sample" in n]
    confirmed = sum(finding.evidence == "clinician-confirmed" for finding in results.findings)
    said.append(
        f"Clinicians have confirmed {counted(confirmed, 'finding') if confirmed else 'no finding'}."
    )
    if results.aggregate_only:
        said.append("This copy holds no cases or small groups.")
    if missing := [item for item, shown in results.purpose.documentation.items() if not shown]:
        asked = counted(len(results.purpose.documentation), "supplier document")
        said.append(f"Missing: {len(missing)} of {asked}.")
    return said
