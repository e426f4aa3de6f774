"""Asking kept failures again, as a regression test."""

import shlex
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from os import PathLike, fspath
from pathlib import Path
from tempfile import TemporaryDirectory

from medstress.audit.run import PathName
from medstress.errors import InputError
from medstress.findings.results import Finding, ModelInfo, Results, Status
from medstress.findings.status import finding_id, ranked
from medstress.models.waiting import wait_for
from medstress.planning.panel import Spec, assemble, check_prices, spec_text
from medstress.planning.plan import checked_plan
from medstress.planning.workload import settings_of
from medstress.reading.outcome import OUTCOMES
from medstress.running.calls import AuditedModel
from medstress.running.direct import with_each_model
from medstress.running.progress import Progress
from medstress.searching.kept import STANDS_FOR, About, read_kept
from medstress.searching.recheck import CHECK, UNSURE, Recheck, Rechecked
from medstress.store.run_file import open_run

NO_PROOF = (
    "Passing known failures does not prove a fix: a change can suit these cases and break others. "
    "To show one, audit afresh and compare, with your own in place of any word in capitals:"
)
_LEADS = {
    "failure": "The failure recurs",
    "unedited": "The unedited case was right before, and is not now",
    "counterweight": "A case that needs another answer was right before, and is not now",
}
_UNUSABLE = "No usable answer (prose may need a --reader)"
_SHOWN_CHARACTERS = 200
_ASKING = ("system", "temperature", "max_tokens")


@dataclass(frozen=True, slots=True)
class Checked:
    #: A finding for each row that was asked. Its `slice` is the row's id.
    results: Results
    #: How many known failures the file holds, and how many of them failed the check.
    failures: int
    recurred: int
    #: What would prove a fix, with its commands.
    advice: str

    @property
    def passed(self) -> bool:
        """Every row got its replies, and none failed."""
        return self.results.complete and all(f.status != "fail" for f in self.results.findings)


def check(
    file: PathName,
    model: Spec,
    *,
    reader: Spec | None = None,
    quiet: bool = True,
    **settings: object,
) -> Checked:
    """Ask the failures that `keep` saved again, as they were and reworded. Nothing is stored.

    They are asked with the kept question and system prompt. `settings` are those of a plan, such
    as `system` or `question`, and replace the kept ones.
    """
    rows = read_kept(Path(file))
    if not (failures := sum(row.about.role == "failure" for row in rows)):
        raise InputError(f"{fspath(file)} holds no failure to ask again.")
    plan = checked_plan(rows[0].about.settings, fspath(file)).changed(
        models=(spec_text(model),), reader=reader and spec_text(reader), **settings
    )
    panel = assemble(plan, [model], reader=reader, quiet=quiet)
    check_prices(plan, (*panel.subjects, *panel.staff.values()))
    (member,), progress = panel.subjects, Progress(0, quiet)
    asked: list[Rechecked] = []

    async def work(audited: AuditedModel) -> None:
        recheck = Recheck(audited, settings_of(plan), rows)
        asked.extend(recheck.rows)
        await recheck.run()

    # Never a folder that lasts: replies from before a change must not pass for today's.
    with TemporaryDirectory(prefix="medstress-") as name, open_run(Path(name), write=True) as run:
        run.add_cases(row.case for row in rows)
        try:
            reasons = wait_for(with_each_model(plan, panel, run, progress, work))
        finally:
            progress.close()
    reasons = reasons or [f"A call failed: {e}" for one in asked for e in one.errors][:1]
    results = Results(
        (ModelInfo(member.name, spec=member.spec),),
        (),
        tuple(ranked([_finding(member.name, one) for one in asked])),
        complete=not reasons,
        warnings=tuple(reasons),
    )
    recurred = sum(bool(one.verdict) and one.row.about.role == "failure" for one in asked)
    advice = _advice([row.about for row in rows], member.spec, {**settings, "reader": reader})
    return Checked(results, failures, recurred, advice)


def _finding(model: str, one: Rechecked) -> Finding:
    misses = Counter(filter(None, one.misses))
    got = " or ".join(said for said, _ in misses.most_common())
    seen = f"{got} in {one.missed} tries of {len(one.misses)}"
    seen += f", where {one.right} is right" if one.right else ""
    status: Status
    if one.verdict:
        unusable = (
            2 * sum(n for said, n in misses.items() if said in (*OUTCOMES, UNSURE)) > one.missed
        )
        same = one.row.about.got in misses
        lead = _UNUSABLE if unusable and not same else _LEADS[one.row.about.role]
        reply = " ".join(one.reply.split())[:_SHOWN_CHARACTERS]
        status, summary = "fail", f'{lead}: {seen}, {one.verdict}. One reply: "{reply}"'
    elif one.errors:
        status, summary = "not_assessed", f"A call failed: {one.errors[0]}"
    elif one.missed:
        status, summary = "inconclusive", f"It got {seen}, which chance could explain."
    else:
        status, summary = "no_failure_found", f"Right in {len(one.misses)} tries."
    name = one.row.case.id
    return Finding(finding_id(model, CHECK, name), model, CHECK, name, status, "major", summary)


def _advice(abouts: Sequence[About], spec: str, changes: Mapping[str, object]) -> str:
    about = next((about for about in abouts if about.audit), abouts[0])
    before, flags = about.audit or "audits/before", list(about.flags)
    commands = [] if about.audit else [["run", "--model", "OLD_SPEC", *flags, "--out", before]]
    # The fresh audit is of what was checked. Recorded replies are not asked for by us.
    for name in ("question", "tools", "reader", *_ASKING * (not about.recorded)):
        if (value := changes.get(name)) is not None:
            flag = f"--{name.replace('_', '-')}"
            at = flags.index(flag) if flag in flags else len(flags)
            named = name in ("question", "tools") and isinstance(value, str | PathLike)
            word = str(value) if named or isinstance(value, int | float) else None
            flags[at : at + 2] = flag, word or STANDS_FOR.get(name, "QUESTION_FILE")
    again = ["score", "NEW_REPLIES"] if about.recorded else ["run", "--model", spec]
    commands.append([*again, *flags, "--out", "audits/after"])
    commands.append(["compare", before, "audits/after", "--fail-on", "major"])
    return "\n  ".join([NO_PROOF, *(shlex.join(["medstress", *words]) for words in commands)])
