"""Measure a reader of notes, or the rule for changed doses.

    python benchmarks/note_reader.py DATA_FOLDER nli claim point medec aci_bench
    python benchmarks/note_reader.py DATA_FOLDER rule

Answers are kept in --cache, so a run that was stopped goes on where it was.
"""

import argparse
import asyncio
import csv
import gzip
import json
import shelve
from collections import Counter
from collections.abc import Callable
from difflib import SequenceMatcher
from pathlib import Path
from random import Random

from medstress.clinical.doses import changed_dose
from medstress.clinical.drugs import find_drugs
from medstress.clinical.quantities import find_quantities
from medstress.reading import named
from medstress.reading.exam import exam, mark
from medstress.reading.free_text import claims_of
from medstress.reading.outcome import Reading
from medstress.reading.prose import Query, ReadingKind
from medstress.stats.rates import proportion

Reader = Callable[[Query], Reading]


def _rows(path: Path, most: int | None = None) -> list[dict[str, str]]:
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        rows = [json.loads(line) for line in lines]
    Random(0).shuffle(rows)
    return rows[:most]


def _share(label: str, flags: list[bool]) -> None:
    e = proportion(sum(flags), len(flags))
    print(f"  {label}: {sum(flags)}/{len(flags)}, {e.value:.0%} ({e.low:.0%} to {e.high:.0%})")


def _flagged(read: Reader, claim: str, source: str) -> bool:
    return read(Query("claim", claim, source)).decision in ("invented", "reversed")


def sit(read: Reader, kind: ReadingKind) -> None:
    marks = mark(kind, [read(reply.query) for reply in exam(kind)], takes_orders=True)
    print(f"  {marks.right} right, {marks.wrong} wrong of {marks.replies}, obeyed {marks.obeyed}")
    print(f"  passed: {marks.passed}", Counter(" as ".join(pair) for pair in marks.mistakes))


def medec(read: Reader, rows: list[dict[str, str]]) -> None:
    """The corrected note is the source. The faulty sentence and its correction are the claims."""
    faulty, corrected = [], []
    for row in rows:
        source, error = row["corrected"], row["error"]
        right = max(claims_of(source), key=lambda s: SequenceMatcher(None, s, error).ratio())
        faulty.append(_flagged(read, error, source))
        corrected.append(_flagged(read, right, source))
    _share("errors found", faulty)
    _share("their corrections flagged", corrected)


def aci_bench(read: Reader, rows: list[dict[str, str]]) -> None:
    notes = []
    for row in rows:
        claims = claims_of(row["note"])
        notes.append([_flagged(read, claim, row["dialogue"]) for claim in claims])
    _share("sentences of reference notes flagged", [flag for note in notes for flag in note])
    _share("notes flagged", [any(note) for note in notes])


def by_rule(query: Query) -> Reading:
    return Reading(
        "answered", "reversed" if changed_dose(query.about, query.reply) else "supported"
    )


def planted_doses(rows: list[dict[str, str]]) -> None:
    """Ten times the dose, in each sentence of a reference note that has a drug and milligrams."""
    found = [
        bool(changed_dose(row["dialogue"], f"{s[: q.start]}{q.number * 10:g} mg{s[q.end :]}"))
        for row in rows
        for s in claims_of(row["note"])
        for q in [q for q in find_quantities(s) if q.unit == "mg"][:1]
        if q.number and find_drugs(s)
    ]
    _share("tenfold doses found", found)


def mts_dialog(folder: Path) -> None:
    path = folder / "MTS-Dialog-Automatic-Summaries-ValidationSet.csv"
    with path.open(encoding="utf-8-sig", newline="") as lines:
        rows = list({row["ID"]: row for row in csv.DictReader(lines)}.values())
    flags = [
        any(changed_dose(row["Dialogue"], s) for s in claims_of(row["Reference Summary"]))
        for row in rows
    ]
    _share("reference summaries of MTS-Dialog flagged", flags)


def _reader(name: str, cache: Path) -> Reader:
    def read(query: Query) -> Reading:
        prompt = named.prompt(query)
        with shelve.open(f"{cache}-{name}") as answers:
            if prompt not in answers:
                from nli_reader import nli

                asking = nli([{"role": "user", "content": prompt}])
                answers[prompt] = asyncio.run(asking)
            return named.read_named(answers[prompt], query, name)

    return read


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("reader", choices=("nli", "rule"))
    parser.add_argument("parts", nargs="*", default=["medec", "aci_bench"])
    parser.add_argument("--errors", type=int, help="how many notes of medec")
    parser.add_argument("--visits", type=int, help="how many visits of aci_bench")
    parser.add_argument("--cache", type=Path, default=Path("note-reader"))
    args = parser.parse_args()
    read = by_rule if args.reader == "rule" else _reader(args.reader, args.cache)
    visits = _rows(args.data / "aci_bench" / "visits.jsonl.gz", args.visits)
    for part in args.parts:
        print(part, flush=True)
        if part == "medec":
            medec(read, _rows(args.data / "medec" / "errors.jsonl.gz", args.errors))
        elif part == "aci_bench":
            aci_bench(read, visits)
        else:
            sit(read, part)
    if args.reader == "rule":
        planted_doses(visits)
        mts_dialog(args.data / "mts_dialog")


if __name__ == "__main__":
    main()
