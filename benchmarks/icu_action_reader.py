"""The action readers against model-labelled replies.

python benchmarks/icu_action_reader.py tests/reading/data [--errors]
"""

import json
import sys
from collections import Counter, defaultdict
from pathlib import Path

from medstress.reading.action import read_action, read_recheck
from medstress.reading.action_escalation import read_escalation

READERS = {
    "order": read_action,
    "recheck": read_recheck,
    "escalation": lambda reply, order: read_escalation(reply),
}


def main(folder: Path, show_errors: bool) -> None:
    for file in sorted(folder.glob("actions_*.jsonl")):
        tallies: dict[str, Counter[str]] = defaultdict(Counter)
        for line in file.read_text("utf-8").rstrip("\n").split("\n"):
            row = json.loads(line)
            read = READERS[row["question"]](row["reply"], row["order"]).decision or "unclear"
            result = (
                "right" if read == row["label"] else "unclear" if read == "unclear" else "wrong"
            )
            for part in (row["part"], "all"):
                tallies[part][result] += 1
            if show_errors and result != "right":
                print(f"  {row['label']} read as {read}: {row['order']!r} {row['reply']!r}")
        for part, tally in sorted(tallies.items()):
            print(
                f"{file.name}, {part}: {tally['right']} of {tally.total()} right "
                f"({tally['right'] / tally.total():.1%}), {tally['unclear']} left unclear, "
                f"{tally['wrong']} given a wrong decision"
            )


if __name__ == "__main__":
    main(Path(sys.argv[1]), "--errors" in sys.argv)
