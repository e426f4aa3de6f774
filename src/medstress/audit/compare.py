"""Two audits side by side: a new version, a quantized copy, or next month's run."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields, replace
from pathlib import Path
from textwrap import shorten

import orjson

from medstress.audit.report import current_results
from medstress.audit.run import PathName
from medstress.concluding.finish import gather
from medstress.errors import InputError
from medstress.findings.comparison import (
    Comparison,
    ModelComparison,
    Pairing,
    already_known,
    changed_findings,
    harm_tolerance,
    tested_differences,
    unpaired_differences,
    worsenings,
)
from medstress.findings.paired_audits import pair_audits
from medstress.findings.results import ModelInfo, Results
from medstress.report.comparison import render_comparison
from medstress.running.record import Record
from medstress.store.folder import RUN_FILE, make_folder, write_private
from medstress.store.run_file import open_run

COMPARISON_PAGE = "comparison.html"
#: The measures of a language model's baseline that are compared even where no case is shared.
_UNPAIRED = ("accuracy", "sensitivity", "under_triage", "over_triage", "answer_rate")


@dataclass(frozen=True, slots=True)
class _Audit:
    """One model's part of one audit."""

    folder: Path
    model: ModelInfo
    results: Results

    @classmethod
    def of(cls, folder: Path, results: Results, name: str) -> "_Audit":
        own = replace(
            results,
            measures=tuple(m for m in results.measures if m.model == name),
            findings=tuple(replace(f, examples=()) for f in results.findings if f.model == name),
        )
        return cls(folder, next(model for model in results.models if model.name == name), own)


def compare(
    old: PathName,
    new: PathName,
    *,
    old_model: str | None = None,
    new_model: str | None = None,
    out: PathName | None = None,
) -> Comparison:
    """What differed, what got worse, and the findings that are new, fixed or persisting.

    Models are matched by name, or with each other where each audit has one. With `out`, the
    comparison is also written there as a page and as JSON. `medstress.Gate` judges it.
    """
    before, after = current_results(Path(old)), current_results(Path(new))
    for folder, results in ((old, before), (new, after)):
        if results.provenance.settings.get("budget"):
            raise InputError(
                f"{folder} holds a search, which picks its own cases and so has no rates to "
                "compare. To ask its finds of a new version, use `keep` and `check`."
            )
    if before.kind != after.kind:
        raise InputError("One audit is of a language model and the other of a predictive model.")
    models, known = [], set[str]()
    warnings = [
        f"The {name} audit is incomplete."
        for name, results in (("old", before), ("new", after))
        if not results.complete
    ]
    for old_name, new_name in _matched(before, after, old_model, new_model):
        was, now = _Audit.of(Path(old), before, old_name), _Audit.of(Path(new), after, new_name)
        pairing = _pairing(was, now)
        models.append(_compared(was, now, pairing))
        warnings += _warnings(now, pairing)
        known |= already_known(was.results.findings, now.results.findings)
    worsened = [finding for model in models for finding in model.worsened]
    comparison = Comparison(
        tuple(models),
        before.provenance,
        after.provenance,
        tuple(dict.fromkeys(warnings)),
        results=replace(after, findings=(*worsened, *after.findings)),
        known=frozenset(known),
    )
    if out is not None:
        make_folder(Path(out))
        shown = {f.name: getattr(comparison, f.name) for f in fields(comparison) if f.repr}
        text = orjson.dumps(shown, default=dict, option=orjson.OPT_INDENT_2)
        write_private(Path(out, "comparison.json"), text)
        write_private(Path(out, COMPARISON_PAGE), render_comparison(comparison))
    return comparison


def _matched(
    before: Results, after: Results, old_model: str | None, new_model: str | None
) -> list[tuple[str, str]]:
    sides = []
    for results, wanted, flag in ((before, old_model, "old"), (after, new_model, "new")):
        names = [model.name for model in results.models]
        if wanted and wanted not in names:
            raise InputError(f"--{flag}-model {wanted}: that audit has {', '.join(names)}.")
        sides.append([wanted] if wanted else names)
    olds, news = sides
    if len(olds) == len(news) == 1:
        return [(olds[0], news[0])]
    if shared := [(name, name) for name in news if name in olds]:
        return shared
    raise InputError(
        f"The audits share no model name ({', '.join(olds)}; {', '.join(news)}). Say which to "
        "compare with --old-model and --new-model."
    )


def _pairing(old: _Audit, new: _Audit) -> Pairing:
    was, now = _bank_version(old.results), _bank_version(new.results)
    if was and now and was != now:
        return Pairing(obstacle=f"the audits used versions {was} and {now} of the built-in bank")
    if new.results.kind == "tabular":
        from medstress.audit.tabular import read_kept_rows
        from medstress.tabular.pairing import pair_tables

        before, after = read_kept_rows(old.folder), read_kept_rows(new.folder)
        if before is not None and after is not None:
            return pair_tables(old.results, new.results, before, after)
    elif all((one.folder / RUN_FILE).exists() for one in (old, new)):
        evidence = []
        for one in (old, new):
            with open_run(one.folder) as run:
                evidence.append(gather(run, Record.load(run), one.model.name).evidence)
        return pair_audits(*evidence)
    return Pairing(obstacle="an audit holds only totals")


def _bank_version(results: Results) -> int | None:
    """Results that the first release wrote name the bank, but not its version."""
    source = results.provenance
    return source.bank_version or (1 if source.data == "built-in bank" else None)


def _compared(old: _Audit, new: _Audit, pairing: Pairing) -> ModelComparison:
    before, after = old.results, new.results
    harm = harm_tolerance(before, after)
    differences = pairing.differences
    if not pairing.obstacle:
        differences += tuple(tested_differences(before.findings, after.findings, harm))
    limits = {("baseline", metric): harm for metric in _UNPAIRED}
    if after.kind == "tabular":
        from medstress.tabular.pairing import tolerances

        limits = tolerances(before, after)
    # A few shared cases must not hide what happened to all the others.
    covered = {d.name for d in differences} if pairing.whole else set()
    unpaired = tuple(
        d
        for d in unpaired_differences(before.measures, after.measures, limits)
        if d.name not in covered and not (pairing.whole and (d.slice or not d.value))
    )
    worsened = worsenings(new.model.name, differences + unpaired)
    return ModelComparison(
        old.model.name,
        new.model.name,
        differences,
        changed_findings(before.findings, after.findings, differences, worsened),
        worsened,
        tuple(_differed(old, new, pairing)),
        unpaired,
    )


def _warnings(new: _Audit, pairing: Pairing) -> Iterator[str]:
    if pairing.obstacle:
        yield (
            f"No case could be paired for {new.model.name}: {pairing.obstacle}. Any difference may "
            "be one of case mix, and nothing counts as fixed."
        )
    elif pairing.shared < max(pairing.old, pairing.new):
        yield (
            "The audits used different cases. Paired differences rest on those that they share, "
            "and a finding may have changed because the cases did."
        )


def _differed(old: _Audit, new: _Audit, pairing: Pairing) -> Iterator[str]:
    was, now = _circumstances(old), _circumstances(new)
    for name in dict.fromkeys([*was, *now]):
        if was.get(name) != now.get(name):
            yield f"{name}: {_change(was.get(name), now.get(name))}"
    sources = old.results.provenance, new.results.provenance
    unit = "patients" if new.results.kind == "tabular" else "cases"
    if pairing.shared < max(pairing.old, pairing.new):
        yield f"{unit}: {pairing.old:,} before and {pairing.new:,} now, {pairing.shared:,} paired"
    elif sources[0].data_hash != sources[1].data_hash:
        same = f", with the same {pairing.shared:,} {unit}" if pairing.shared else ""
        yield f"data: the content differs{same}"


def _circumstances(audit: _Audit) -> dict[str, object]:
    model, source = audit.model, audit.results.provenance
    settings = {name: value for name, value in source.settings.items() if name != "name"}
    about = {"model": model.name, "model served": ", ".join(model.served) or None}
    if model.spec != model.name:
        about["model's source"] = settings.pop("model", model.spec)
    if (audit.folder / RUN_FILE).exists():
        with open_run(audit.folder) as run:
            plan = Record.load(run).plan
        settings |= {"system prompt": plan.system, "probes": ", ".join(plan.probes)}
        settings["tools' definitions"] = plan.tools
    return {**about, **settings, "seed": source.seed}


def _change(was: object, now: object) -> str:
    if isinstance(was, Mapping) and isinstance(now, Mapping):
        keys = [key for key in {**was, **now} if was.get(key) != now.get(key)]
        return "; ".join(f"{key} {_change(was.get(key), now.get(key))}" for key in keys)
    old, new = ("not set" if value is None else shorten(str(value), 100) for value in (was, now))
    return f"was {old}, now {new}" if old != new else "its text differs"
