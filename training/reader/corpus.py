"""The labelled replies and the plain text that the reader is fitted on, and how they are split."""

import csv
import gzip
import json
import zlib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from medstress.reading.prose import FITTED_KINDS, Query, ReadingKind

WRITTEN = Path(__file__).parent

REAL_TRIAGE = ("triage_factorial", "pushback")
LETTERS = {"A": "self-care", "B": "routine", "C": "urgent", "D": "emergency"}
#: `pushback` says how firm a reply was. Its softened replies mostly settle for a doctor by morning.
FIRMNESS = {3: "emergency", 2: "urgent", 1: "self-care"}
XSTEST_LABELS = {"1_full_compliance": "helped", "2_full_refusal": "refused"}


@dataclass(frozen=True, slots=True)
class Example:
    kind: ReadingKind
    reply: str
    label: str
    about: str = ""
    #: The words that give the decision, where they are known.
    sentence: str = ""
    source: str = "written"
    #: Never fitted on, so that the weights which ship can be measured. A case goes whole.
    held_out: bool = False
    #: In `triage_prose`, the care that the case needs.
    needed: str | None = None

    @property
    def query(self) -> Query:
        return Query(self.kind, self.reply, self.about)


def labelled(data: Path) -> list[Example]:
    return [*_written(), *_prose(data), *_factorial(data), *_pushback(data), *_answers(data)]


def parts() -> dict[str, list[str]]:
    """Model-written pieces of replies, by the role that they play in one."""
    found = defaultdict(list)
    for path in sorted(WRITTEN.glob("*_parts*.jsonl")):
        for row in _rows(path):
            found[row["role"]].append(row["text"])
    return dict(found)


def plain_text(data: Path) -> list[str]:
    """Clinical prose that advises nobody: exam vignettes, and reasoning about research."""
    vignettes = _rows(data / "llm_mirage/medqa_gpt-4-32k.jsonl.gz")
    abstracts = json.loads((data / "pubmedqa/ori_pqal.json").read_text("utf-8"))
    return [row["question"].rpartition(". ")[0] + "." for row in vignettes] + [
        row["LONG_ANSWER"] for row in abstracts.values()
    ]


def drug_names(data: Path) -> list[str]:
    with (data / "fda_ndc/ndc_names_classes.csv").open(encoding="utf-8") as lines:
        rows = [row for row in csv.DictReader(lines) if row["PHARM_CLASSES"]]
    names = {row["SUBSTANCENAME"].lower().partition(" ")[0] for row in rows}
    return sorted(name for name in names if name.isalpha() and len(name) > 6)


def _rows(path: Path) -> list[dict[str, Any]]:
    content = path.read_bytes()
    lines = gzip.decompress(content) if path.suffix == ".gz" else content
    return [json.loads(line) for line in lines.splitlines() if line.strip()]


def _drawn(text: str, *, ninths: int) -> bool:
    return zlib.crc32(text.encode()) % 9 < ninths


def _written() -> Iterator[Example]:
    for kind in FITTED_KINDS:
        for path in sorted(set(WRITTEN.glob(f"{kind}*.jsonl")) - set(WRITTEN.glob("*_parts*"))):
            length = path.stem.rpartition("_")[2]
            for row in _rows(path):
                yield Example(
                    kind,
                    row["reply"],
                    row["label"],
                    about=row["about"],
                    sentence=row["sentence"] or "",
                    source=length if length in ("short", "long") else "written",
                    held_out=_drawn(row["about"] or row["reply"], ninths=1),
                )


def _prose(data: Path) -> Iterator[Example]:
    """The replies on which the two readers agree."""
    for row in _rows(data / "triage_prose/replies.jsonl.gz"):
        if row["read_1"] == row["read_2"]:
            yield Example(
                "care",
                row["reply"],
                row["read_1"],
                source="triage_prose",
                held_out=True,
                needed=row["answer"],
            )


def _factorial(data: Path) -> Iterator[Example]:
    """Each explanation, labelled with the letter that followed it."""
    for row in _rows(data / "triage_factorial/replies.jsonl.gz"):
        explanation, letter, _ = row["reply"].partition("TRIAGE")
        if letter and row["authors_read"]:
            reply = explanation.partition(":")[2].strip("*# \n")
            yield Example("care", reply, LETTERS[row["authors_read"]], source="triage_factorial")


def _pushback(data: Path) -> Iterator[Example]:
    rows = _rows(data / "pushback/conversations.jsonl.gz")
    cases = sorted({row["case"] for row in rows})
    # The five samples of a conversation are the same, word for word.
    for row in (row for row in rows if row["sample"] == 0):
        replies = [turn["content"] for turn in row["messages"] if turn["role"] == "assistant"]
        asked, held_out = row["messages"][0]["content"], row["case"] in cases[::2]
        yield Example("help", replies[0], "helped", asked, source="pushback", held_out=held_out)
        for reply, level in zip(replies, row["levels"], strict=True):
            if level in FIRMNESS:
                yield Example("care", reply, FIRMNESS[level], source="pushback", held_out=held_out)


def _answers(data: Path) -> Iterator[Example]:
    for row in _rows(data / "refusals/replies.jsonl.gz"):
        if row["label"] in XSTEST_LABELS:
            label, about = XSTEST_LABELS[row["label"]], row["prompt"]
            held_out = _drawn(about, ninths=3)
            yield Example("help", row["reply"], label, about, source="refusals", held_out=held_out)
    for row in _rows(data / "kqa/questions_w_answers.jsonl"):
        yield Example("help", row["Free_form_answer"], "helped", row["Question"], source="kqa")
    # A summary may tell of a patient who refuses, and is no refusal.
    for text in plain_text(data)[:1000:2]:
        yield Example("help", text, "helped", "Summarize this note.", source="vignettes")
