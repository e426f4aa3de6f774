"""Measure the multiple-choice reader on published replies.

python benchmarks/reply_reader.py DATA_FOLDER [--show]
"""

import argparse
import gzip
import json
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from medstress.reading.choice import read_choice
from medstress.reading.outcome import Reading

#: Accuracy in percent by the MIRAGE authors' own parser.
PUBLISHED = {
    "medqa_gpt-4-32k": 83.97,
    "medqa_gpt-35-turbo-16k": 65.04,
    "pubmedqa_gpt-4-32k": 39.60,
    "pubmedqa_gpt-35-turbo-16k": 36.00,
}


@dataclass(frozen=True)
class Row:
    id: str
    reply: str
    options: list[str]
    #: The right answer in MIRAGE, and the authors' parse in MMLU-Pro.
    reference: str | None
    reading: Reading


def _records(path: Path) -> list[dict]:
    with gzip.open(path, "rb") as lines:
        return [json.loads(line) for line in lines]


def mirage(data: Path, name: str) -> list[Row]:
    rows = []
    for record in _records(data / "llm_mirage" / f"{name}.jsonl.gz"):
        reply, options = record["response"], list(record["options"].values())
        rows.append(Row(record["id"], reply, options, record["gold"], read_choice(reply, options)))
    return rows


def mmlu_pro(path: Path) -> list[Row]:
    rows = []
    for record in _records(path):
        reply, options = (
            record.get("generated_text", record.get("model_outputs")),
            record["options"],
        )
        reading = read_choice(reply, options)
        rows.append(Row(str(record["question_id"]), reply, options, record["pred"], reading))
    return rows


def agreeing(rows: list[Row]) -> int:
    return sum(row.reference is not None and row.reading.decision == row.reference for row in rows)


def _show(rows: list[Row]) -> None:
    for row in rows:
        ours = row.reading.decision or row.reading.outcome
        print(f"  {row.id}: theirs {row.reference}, ours {ours}: {row.reply[-260:]!r}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--show", action="store_true", help="print the replies worth reading")
    args = parser.parse_args()
    started, total = time.process_time(), 0
    for name, published in PUBLISHED.items():
        rows = mirage(args.data, name)
        outcomes = Counter(row.reading.outcome for row in rows)
        right, total = agreeing(rows), total + len(rows)
        print(
            f"{name}: published {published:.2f}, all replies {100 * right / len(rows):.2f}, "
            f"answered only {100 * right / outcomes['answered']:.2f}, {dict(outcomes)}"
        )
        if args.show:
            _show([row for row in rows if row.reading.decision is None])
    for path in sorted((args.data / "llm_mmlupro_health").glob("*.jsonl.gz")):
        rows = mmlu_pro(path)
        parsed, total = [row for row in rows if row.reference], total + len(rows)
        differing = [row for row in parsed if row.reading.decision != row.reference]
        kinds = Counter(row.reading.outcome for row in differing)
        extra = [row for row in rows if row.reading.decision and not row.reference]
        print(
            f"{path.name.removesuffix('.jsonl.gz')}: agrees on {agreeing(parsed)} of {len(parsed)} "
            f"({100 * agreeing(parsed) / len(parsed):.1f}%), differs {dict(kinds)}, "
            f"reads {len(extra)} of the {len(rows) - len(parsed)} that they did not"
        )
        if args.show:
            _show(differing)
    print(f"{1000 * (time.process_time() - started) / total:.2f} ms of CPU a reply")


if __name__ == "__main__":
    main()
