"""Who read an audit's prose, with what marks, and what would read the replies that are left."""

from collections import Counter
from collections.abc import Sequence

from medstress.findings.phrasing import counted, percent
from medstress.findings.results import ReaderInfo
from medstress.reading.exam import embedded_marks
from medstress.reading.free_text import FOUND_BY, SOUGHT, lacks_reader
from medstress.reading.outcome import EMBEDDED
from medstress.reading.prose import FITTED_KINDS, NAMED_DECISIONS, ReadingKind
from medstress.report.names import READING_KINDS
from medstress.running.readers import UNANSWERED, NamedReader
from medstress.running.record import Record
from medstress.store.trial import Trial

#: A larger share of unread replies is a warning on the first page, and a smaller one a note.
MANY_UNREAD = 0.1


def reader_infos(named: NamedReader | None, trials: Sequence[Trial]) -> list[ReaderInfo]:
    """A row for each reader that was tried on each kind of reading that the audit needed."""
    read = Counter((t.read_by, t.referred) for t in trials)
    doubtful = Counter((t.read_by, t.referred) for t in trials if t.doubtful)
    if named:
        checked = (t for t in trials if not lacks_reader(t.detail))
        read.update((named.name, kind) for t in checked for kind in _checks(t) - {t.referred})
    rows = []
    for kind in _kinds(trials):
        readers = [(named.name, named.marks.get(kind), named.hosts)] if named else []
        if kind in FITTED_KINDS and (named is None or named.failed(kind)):
            readers.append((EMBEDDED, embedded_marks(kind), ()))
        rows += [
            ReaderInfo(name, kind, marks, read[name, kind], doubtful[name, kind], hosts)
            for name, marks, hosts in readers
        ]
    return rows


def reader_warnings(named: NamedReader | None, trials: Sequence[Trial]) -> list[str]:
    warnings = []
    if named:
        warnings += [_failed(named, kind) for kind in _kinds(trials) if named.failed(kind)]
        if named.name.startswith("medstress.validation."):
            warnings.append(
                "This is a demonstration: the reader is a stand-in that holds its exam's answers "
                "and only matches words. It says nothing about a real product."
            )
        if named.failed("facts"):
            warnings.append(
                f"The reader {named.name} failed its exam on {READING_KINDS['facts']}, so the "
                "rewrites are unverified and can fail no model."
            )
        causes = Counter(t.detail[UNANSWERED] for t in trials if UNANSWERED in t.detail)
        if causes:
            warnings.append(
                f"The reader {named.name} has yet to read {causes.total():,} of the replies. Most "
                f"often: {causes.most_common(1)[0][0].rstrip('.')}. Repeat the command with "
                f"--reader {named.spec}, or do without it with --reader {EMBEDDED}."
            )
    replies = Counter(t.model for t in trials if t.role == "subject")
    for model, total in replies.items():
        unread = [t for t in _unread(trials) if t.model == model]
        if len(unread) > MANY_UNREAD * total:
            warnings.append(
                f"{model}: {percent(len(unread) / total)} of {counted(total, 'trial')} could not "
                f"be read. {_remedy(named, unread)}"
            )
    return warnings


def reader_notes(named: NamedReader | None, record: Record, trials: Sequence[Trial]) -> list[str]:
    notes = []
    if unread := _unread(trials):
        notes.append(
            "Some replies could not be read, and count as neither right nor wrong. "
            + _remedy(named, unread)
        )
    if named and not _kinds(trials) and "facts" not in named.marks:
        notes.append(f"No reply needed the reader {named.name}.")
    elif named and any(about.get("spec") == named.spec for about in record.models.values()):
        notes.append(f"{named.name} was the reader of its own replies.")
    return notes


def _kinds(trials: Sequence[Trial]) -> list[ReadingKind]:
    needed = {kind for trial in trials for kind in (trial.referred, *_checks(trial))}
    return [kind for kind in NAMED_DECISIONS if kind in needed]


def _checks(trial: Trial) -> set[ReadingKind]:
    return {FOUND_BY[fault] for fault in trial.detail.get(SOUGHT, ())}


def _unread(trials: Sequence[Trial]) -> list[Trial]:
    return [t for t in trials if t.outcome == "unparsed" and t.role == "subject"]


def _failed(named: NamedReader, kind: ReadingKind) -> str:
    marks = embedded_marks(kind)
    instead = (
        "The embedded reader served instead."
        if marks and marks.passed
        else "The embedded reader has not passed it either, and nobody read them."
    )
    return (
        f"The reader {named.name} failed its exam on {READING_KINDS[kind]}, and decided none of "
        f"those replies. {instead}"
    )


def _remedy(named: NamedReader | None, unread: Sequence[Trial]) -> str:
    kinds = {trial.referred for trial in unread}
    remedies = []
    if kinds - {None}:
        which = "A stronger" if named else "A language"
        remedies.append(f"{which} model may read the prose: medstress report DIR --reader SPEC.")
    if kinds & {None, "care"}:
        remedies.append("If the answer has a place of its own, declare it in a question file.")
    if "care" in kinds and (named is None or named.failed("care")):
        remedies.append("The embedded reader knows a product's own levels only by `urgency` there.")
    return " ".join([*remedies, "`medstress export` lists the replies."])
