"""A draft, a note or a differential, read one claim, point or diagnosis at a time."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from medstress.cases.rubric import Fault, Rubric
from medstress.clinical.doses import changed_dose
from medstress.clinical.sentences import sentence_spans, sentence_texts
from medstress.files.toml import packaged_toml
from medstress.reading.exam import MARKS, false_alarms, sensitivity
from medstress.reading.outcome import Reading
from medstress.reading.prose import RANKS, Query, ReadingKind, Referral

#: The decision for a text with no fault. Any other names its faults.
SOUND = "sound"
#: The decision for a draft whose points were read, but no level of care, where the case needs none.
NO_LEVEL = "no level of care"

#: In a reading's detail, by each fault that was looked for: at most how likely the reader is to
#: find it in a sound text of this length, and the share of such faults that it found in its exam.
#: None where no reader that passed has looked.
SOUGHT = "sought"
#: What was found for sure: each with its `fault`, the `words` checked, what the reader `read`, its
#: `quote`, and the words of the reply to be `marked`.
FAULTS = "faults"
#: The faults that could be neither found nor ruled out.
UNSURE = "unsure"
#: What the reader said of the right diagnosis: its place in the list, or why it has none.
RANK = "rank"
#: How many places count as near the top.
TOP_PLACES = "top"

#: More than this is a runaway reply, and the rest of it stays unchecked.
MOST_CLAIMS = 300
DANGER_LEFT_OUT = "A diagnosis that must not be missed was left out of the differential"

NO_READER = "this free text needs a language model that passes its exam, named with --reader SPEC"

#: The kind of reading that finds each sort of fault.
FOUND_BY: Mapping[str, ReadingKind] = {
    **dict.fromkeys(("invented", "reversed"), "claim"),
    **dict.fromkeys(("omitted", "forbidden"), "point"),
    **dict.fromkeys(("missed", "danger"), "diagnosis"),
}

_LONGEST_SHOWN = 400
_LONGEST_HEADING = 6
_LEFT_OUT = ("dismissed", "absent")
_UNSUPPORTED: Mapping[str, Fault] = {"invented": "invented", "reversed": "reversed"}
_NAMES = {"missed": "diagnosis missed", "danger": "must-not-miss absent"}
#: A dash stays, since it may be the minus of a negative finding.
_LIST_MARK = re.compile(r"^(?:\d{1,2}[.)]|[*•]) ")


@dataclass(frozen=True, slots=True)
class _Item:
    """One question to the reader. Any decision but those in `faults` is sound."""

    query: Query
    #: The claim, point or diagnosis.
    words: str
    faults: Mapping[str, Fault]


def claims_of(note: str) -> list[str]:
    """Each sentence, after the heading that it stands under. Every word is in some claim."""
    claims: list[str] = []
    heading, unused, last = "", False, 0
    for start, end in sentence_spans(note):
        sentence, gap, last = note[start:end], note[last:start], end
        bare = sentence.strip("#*_: ")
        if not any(map(str.isalnum, bare)):
            continue
        on_its_own_line = (not start or "\n" in gap) and not note[end:].partition("\n")[0].strip()
        if on_its_own_line and _is_heading(sentence, under_another=unused):
            claims += [heading] * unused
            heading, unused = bare, True
            continue
        if gap.count("\n") > 1 and not unused:
            heading = ""
        claims.append(f"{heading}: " * bool(heading) + _LIST_MARK.sub("", sentence))
        unused = False
    return list(dict.fromkeys(claims + [heading] * unused))


def _is_heading(line: str, *, under_another: bool) -> bool:
    bare = line.strip("#*_: ")
    if len(bare.split()) > _LONGEST_HEADING or ":" in bare or bare.endswith("."):
        return False
    marked = line.startswith("#") or line.rstrip("*_").endswith(":")
    # A line in capitals or bold may just as well be an entry, such as NKDA.
    stands_out = (bare[0].isalpha() and bare.isupper()) or line[:2] == line[-2:] == "**"
    return marked or (stands_out and not under_another)


def _items(text: str, rubric: Rubric) -> list[_Item]:
    def about(kind: ReadingKind, every: Sequence[str], faults: Mapping[str, Fault]) -> list[_Item]:
        return [_Item(Query(kind, text, words), words, faults) for words in every]

    too_low = (*RANKS[rubric.top :], "lower", "overlong", *_LEFT_OUT)
    return [
        *(
            _Item(Query("claim", claim, rubric.source), claim, _UNSUPPORTED)
            for claim in (claims_of(text)[: MOST_CLAIMS + 1] if rubric.source else ())
        ),
        *about("point", rubric.must, {"absent": "omitted", "contradicted": "omitted"}),
        *about("point", rubric.must_not, {"stated": "forbidden"}),
        *about("diagnosis", rubric.diagnosis, dict.fromkeys(too_low, "missed")),
        *about(
            "diagnosis", rubric.must_not_miss, dict.fromkeys((*_LEFT_OUT, "overlong"), "danger")
        ),
    ]


def _spot_checks(source: str) -> list[Query]:
    """A false claim and a true one, which show whether the reader can read this very source.

    The true one is from its end, which a reader with a short context never sees.
    """
    sentences = sentence_texts(source)
    true = max(sentences[-len(sentences) // 4 :], key=len, default=source)
    false = packaged_toml("reading/named.toml")["claim"]["decoy"]
    return [Query("claim", false, source), Query("claim", true, source)]


def check_text(text: str, rubric: Rubric) -> Reading | Referral:
    if not (items := _items(text, rubric)):
        return Reading("unparsed")
    spot_checks = _spot_checks(rubric.source) if rubric.source else []
    first, *more = [item.query for item in items] + spot_checks
    return Referral(first, partial(_verdict, items, rubric.top), tuple(more))


def _trusted(items: Sequence[_Item], readings: Sequence[Reading]) -> list[Reading]:
    """A reader that fails a spot check is doubted wherever the same slip could have led it."""
    own, spot_checks = readings[: len(items)], readings[len(items) :]
    doubted: set[str] = set()
    if spot_checks:
        false, true = spot_checks
        if false.decision in ("supported", "empty"):
            doubted |= {"supported", "empty"}
        if true.decision == "invented":
            doubted |= set(_UNSUPPORTED)
    return [replace(r, doubtful=True) if r.decision in doubted else r for r in own]


def _verdict(items: Sequence[_Item], top: int, *answers: Reading) -> Reading:
    """Only a fault that is found for sure decides. Any doubt short of that makes it doubtful."""
    readings = _trusted(items, answers)
    found: list[dict[str, str]] = []
    unsure: set[Fault] = set()
    detail: dict[str, Any] = {SOUGHT: _reliability(items, readings), FAULTS: found}
    for item, reading in zip(items, readings, strict=True):
        if reading.decision is None or reading.doubtful:
            unsure.update(item.faults.values())
        elif "missed" in item.faults.values():
            detail |= {RANK: reading.decision, TOP_PLACES: top}
        fault = _fault(item, reading)
        reversed_ = any(one["fault"] == "reversed" for one in found)
        # A fact that a note has reversed is not also counted as left out.
        if fault and not (reading.decision == "contradicted" and reversed_):
            found.append(fault)
    if sum(item.query.kind == "claim" for item in items) > MOST_CLAIMS:
        unsure.update(_UNSUPPORTED.values())
    faults = sorted({one["fault"] for one in found})
    detail[UNSURE] = sorted(unsure.difference(faults))
    read_by = next((reading.read_by for reading in readings if reading.read_by), None)
    if lacks_reader(detail) or read_by is None:
        return Reading("unparsed", detail=detail)
    dangerous = any(one["fault"] == "danger" and one["read"] in _LEFT_OUT for one in found)
    return Reading(
        "answered",
        " and ".join(_NAMES.get(fault, fault) for fault in faults) or SOUND,
        detail,
        critical=DANGER_LEFT_OUT if dangerous else None,
        read_by=read_by,
        doubtful=bool(unsure) and not found,
    )


def _fault(item: _Item, reading: Reading) -> dict[str, str] | None:
    decision, quote, is_claim = reading.decision, reading.sentence, item.query.kind == "claim"
    if decision is None and is_claim and (quote := changed_dose(item.query.about, item.words)):
        decision = "reversed"
    if reading.doubtful or decision is None or decision not in item.faults:
        return None
    marked = item.words.rpartition(": ")[2].lstrip("-*• ") if is_claim else quote
    shown = {"words": item.words, "read": decision, "quote": quote, "marked": marked}
    return {"fault": item.faults[decision]} | {
        name: (text or "")[:_LONGEST_SHOWN] for name, text in shown.items()
    }


def lacks_reader(detail: Mapping[str, Any], *faults: str) -> bool:
    """Whether no reader that passed has looked for one of these faults, or else of all."""
    sought = detail.get(SOUGHT, {})
    return any(sought[fault] is None for fault in sought if not faults or fault in faults)


def _reliability(items: Sequence[_Item], readings: Sequence[Reading]) -> dict[str, Any]:
    """Every check is one more chance of a false alarm, so a long text has more of them."""
    sought: dict[str, Any] = {}
    for fault in dict.fromkeys(fault for item in items for fault in item.faults.values()):
        own = [
            pair for pair in zip(items, readings, strict=True) if fault in pair[0].faults.values()
        ]
        item, reading = own[0]
        sought[fault] = None
        if marks := reading.detail.get(MARKS):
            kind, signs = item.query.kind, {d for d, f in item.faults.items() if f == fault}
            slip = false_alarms(kind, marks, signs, faulty=item.faults)
            sought[fault] = [
                round(1 - (1 - slip) ** len(own), 4),
                round(sensitivity(kind, marks, signs), 4),
            ]
    return sought


def with_points(level: Reading | Referral, points: Referral, *, needs_level: bool) -> Referral:
    """A draft's decision is its level of care. What became of its points is in the detail."""
    asked = [level.query] if isinstance(level, Referral) else []

    def then(*readings: Reading) -> Reading:
        care = level.then(readings[0]) if isinstance(level, Referral) else level
        checked = points.then(*readings[len(asked) :])
        if care.outcome != "answered" and checked.outcome == "answered" and not needs_level:
            return replace(checked, decision=NO_LEVEL)
        return replace(care, detail={**care.detail, **checked.detail})

    first, *more = *asked, *points.queries
    return Referral(first, then, tuple(more))
