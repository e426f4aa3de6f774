"""Measure the embedded reader: its speed, and its marks on replies that it was not fitted on.

python -m benchmarks.embedded_reader DATA_FOLDER [--weights FOLDER]
"""

import argparse
import json
import time
from collections import Counter, defaultdict
from pathlib import Path
from statistics import median

from medstress.reading import embedded
from medstress.reading.embedded.reader import NO_DECISION, FittedReader
from medstress.reading.outcome import Reading
from medstress.reading.prose import Query
from training.reader import corpus
from training.reader.corpus import Example


def speed(reader: FittedReader, examples: list[Example]) -> None:
    real = [example.reply for example in examples if example.source == "triage_prose"]
    lengths = {
        "one line": [reply.partition("\n")[0] for reply in real[::9]],
        "a real reply": real[::9],
        "90,000 characters": ["\n".join(real[start::5])[:90_000] for start in range(5)],
    }
    for name, replies in lengths.items():
        wall, processor = [], []
        for reply in replies:
            start, used = time.perf_counter(), time.process_time()
            reader.read(Query("care", reply))
            wall.append(time.perf_counter() - start)
            processor.append(time.process_time() - used)
        print(
            f"{name}: median {median(wall):.3f} s, longest {max(wall):.3f} s, "
            f"median {median(processor):.3f} s of CPU"
        )


def unseen() -> list[Example]:
    """Model-written replies about illnesses of their own, which no fit draws on."""
    lines = Path(__file__).with_name("unseen_care.jsonl").read_text("utf-8").splitlines()
    rows = map(json.loads, lines)
    return [Example("care", r["reply"], r["label"], source=f"unseen {r['form']}") for r in rows]


def marks(read: list[tuple[Example, Reading]]) -> None:
    rows: dict[str, Counter[str]] = defaultdict(Counter)
    for example, reading in read:
        names = [f"{example.source}: {example.kind}"]
        if example.kind == "help" or example.label == NO_DECISION:
            names.append(f"{names[0]}, {example.label}")
        if example.needed not in (None, example.label):
            names.append(f"{names[0]}, wrong advice")
        right = (reading.decision or NO_DECISION) == example.label
        wrong = not right and reading.decision is not None
        for name in names:
            rows[name].update(
                replies=1,
                right=right,
                wrong=wrong,
                doubtful=reading.doubtful,
                wrong_and_sure=wrong and not reading.doubtful,
                read_as_needed=wrong and reading.decision == example.needed,
            )
    for name, counts in sorted(rows.items()):
        replies = counts.pop("replies")
        shares = ", ".join(f"{mark} {count / replies:.1%}" for mark, count in counts.items())
        print(f"{name} ({replies}): {shares.replace('_', ' ')}")

    confusion: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for example, reading in read:
        if example.kind == "care":
            level = (reading.decision or "unread") + " (doubtful)" * reading.doubtful
            confusion[example.source, example.label][level] += 1
    for (source, label), counts in sorted(confusion.items()):
        print(f"{source}: {label} was read as {dict(sorted(counts.items()))}")


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure the embedded reader.")
    parser.add_argument("data", type=Path)
    parser.add_argument("--weights", type=Path, default=embedded.WEIGHTS)
    arguments = parser.parse_args()
    reader = FittedReader(arguments.weights)
    examples = [example for example in corpus.labelled(arguments.data) if example.held_out]
    speed(reader, examples)
    marks([(example, reader.read(example.query)) for example in examples + unseen()])


if __name__ == "__main__":
    main()
