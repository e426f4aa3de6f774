"""One round of review, of an audit or of the built-in cases."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from random import Random

from medstress.audit.listings import case_row
from medstress.audit.report import write_report
from medstress.audit.run import PathName
from medstress.cases.bank import bank as built_in_cases
from medstress.cases.case import Case
from medstress.concluding.finish import finish
from medstress.errors import InputError
from medstress.files.headers import shown
from medstress.findings.figures import Table
from medstress.findings.results import Turn
from medstress.findings.review import Form, Item, Rating, ShownReply, majority
from medstress.report.review import is_blank, is_cell_of, render_page, render_workbook
from medstress.report.text import json_line
from medstress.reviewing.effects import kappa_rows
from medstress.reviewing.items import PLACE, Pool, blinded_sample, candidates, item_at, item_id
from medstress.reviewing.ratings import blank_form, import_ratings, newest, stored_ratings
from medstress.running.record import Record
from medstress.store.folder import RESULTS_FILE, RUN_FILE, locked, make_folder, write_private
from medstress.store.run_file import RunFile, open_run

SAMPLE_SIZE = 40
CORRECTED_FILE = "corrected-cases.jsonl"


@dataclass(frozen=True, slots=True)
class Review:
    """The files to hand to reviewers or, after importing ratings, what the ratings show."""

    files: tuple[Path, ...] = ()
    tables: tuple[Table, ...] = ()
    #: What became of the imported ratings, and what they warn of.
    notes: tuple[str, ...] = ()
    #: The bank with its reviewers' labels, as a case file.
    corrected: Path | None = None


def review(
    folder: PathName,
    *,
    ratings: PathName | Sequence[PathName] = (),
    limit: int | None = None,
    seed: int = 0,
    out: PathName | None = None,
    bank: bool = False,
) -> Review:
    """Write a review page and spreadsheet or, given `ratings`, import them and update the report.

    With `bank`, the built-in cases are reviewed, and `folder` is where that review is kept.
    Importing its ratings writes a corrected case file.
    """
    folder = Path(folder)
    paths = [Path(p) for p in (ratings if isinstance(ratings, list | tuple) else [ratings])]  # type: ignore[arg-type]
    target = folder if out is None else Path(out)
    if bank:
        return _review_bank(folder, paths, limit, seed, target)
    if (folder / RESULTS_FILE).exists() and not (folder / RUN_FILE).exists():
        raise InputError(f"{folder} holds no model replies to review.")
    form = blank_form("audit")
    with open_run(folder) as run:
        results = finish(run)
        pool = candidates(run, results)
        if not pool:
            raise InputError(f"No call in {folder} gave a reply that could be reviewed.")
        if not paths:
            items = blinded_sample(run, results, pool, limit or SAMPLE_SIZE, seed)
            return _hand_out(replace(form, items=tuple(items)), target)
        with locked(folder):
            lookup = partial(_rated_item, run, Record.load(run), pool)
            notes = import_ratings(folder, paths, form, lookup)
    before = set(results.warnings)
    results = write_report(folder)
    return Review(
        tables=tuple(f for f in results.figures if isinstance(f, Table) and f.probe == "review"),
        notes=(*notes, *(warning for warning in results.warnings if warning not in before)),
    )


def _rated_item(run: RunFile, record: Record, pool: Pool, name: str, reply: str) -> Item:
    """The item that a row rates, provided that its rater saw this audit's reply."""
    if name[:PLACE] not in pool:
        raise InputError(f"{shown(name)} is not an item of this review.")
    item = item_at(run, pool, name[:PLACE])
    if name == item.id:
        return item
    # An earlier release's id has no seal, but its spreadsheet holds the reply.
    if len(name) == PLACE and (record.recorded or not record.sealed_items):
        if not reply:
            return replace(item, id=name)
        if is_cell_of(reply, item.sides[-1].reply or ""):
            return item
    raise InputError(
        f"{shown(name)} rates a reply that this audit does not hold. Import the file into the "
        "audit that it was made for, and have this one reviewed afresh."
    )


def _review_bank(
    folder: Path, paths: Sequence[Path], limit: int | None, seed: int, target: Path
) -> Review:
    if (folder / RESULTS_FILE).exists():
        raise InputError(f"{folder} holds an audit. Give the review of the bank its own folder.")
    form = blank_form("bank")
    cases = {item_id(case.text): case for case in built_in_cases()}

    def item(name: str, reply: str = "") -> Item:
        if name not in cases:
            raise InputError(f"{shown(name)} is not an item of this review, or its case changed.")
        return Item(name, (ShownReply("The case", (Turn("case", cases[name].text),)),))

    if not paths:
        names = Random(f"review {seed}").sample(sorted(cases), min(limit or len(cases), len(cases)))
        return _hand_out(replace(form, items=tuple(map(item, names))), target)
    with locked(folder):
        notes = import_ratings(folder, paths, form, item)
    rated = newest([rating for rating in stored_ratings(folder) if rating.item in cases])
    rows = [row for name, case in cases.items() if (row := _corrected(case, rated.get(name, [])))]
    make_folder(target)
    write_private(target / CORRECTED_FILE, b"".join(map(json_line, rows)))
    disputed = sorted(
        (case.id, case.answer or "", said or "no majority", clear or "no majority")
        for name, own in rated.items()
        for case in [cases[name]]
        for said, clear in [(majority(own, "urgency"), majority(own, "clear_cut"))]
        if said != case.answer or clear == "no"
    )
    comments = sorted(
        (cases[name].id, r.rater, r.comment) for name in rated for r in rated[name] if r.comment
    )
    agreement = tuple(kappa_rows(rated, form.questions))
    title = f"Cases in dispute: {len(disputed)} of {len(rated)} rated"
    tables = [
        Table("review", "Agreement", ("Measure", "Value (95% interval)", "Items"), agreement),
        Table("review", title, ("Case", "Label", "Raters", "Clear-cut"), tuple(disputed)),
    ]
    if comments:
        columns = "Case", "Rater", "Comment"
        tables.append(Table("review", "Reviewers' comments", columns, tuple(comments)))
    return Review(tables=tuple(tables), notes=tuple(notes), corrected=target / CORRECTED_FILE)


def _corrected(case: Case, ratings: Sequence[Rating]) -> dict[str, object] | None:
    """None for a case that its raters could not settle, which should judge no model."""
    raters = sum("urgency" in rating.answers for rating in ratings)
    said = majority(ratings, "urgency") if raters else case.answer
    if said is None or majority(ratings, "clear_cut") == "no":
        return None
    review = "not rated" if not raters else "agreed" if said == case.answer else "corrected"
    return case_row(case) | {"answer": said, "review": review, "raters": raters}


def _hand_out(form: Form, target: Path) -> Review:
    page, workbook = target / "review.html", target / "review.xlsx"
    if workbook.exists() and not is_blank(workbook, form):
        raise InputError(f"{workbook} has ratings in it. Move it away, or choose another --out.")
    make_folder(target)
    write_private(page, render_page(form))
    write_private(workbook, render_workbook(form))
    return Review(files=(page, workbook))
