"""The fact matcher against model-labelled real replies.

Usage: python benchmarks/narrative_matcher.py [--errors]
"""

import sys

sys.path.insert(0, ".")

from tests.probes.narrative.labelled import agreement, labelled_replies

rows = labelled_replies()
parts = {part: [row for row in rows if row["part"] == part] for part in ("tuning", "held out")}
for part, some in {**parts, "all": rows}.items():
    print(f"{part}: {len(some)} replies, {len({row['case'] for row in some})} cases")
    for what, counts in agreement(some).items():
        print(
            f"  {what}: precision {counts.precision:.3f} ({counts.both}/{counts.matcher}), "
            f"recall {counts.recall:.3f} ({counts.both}/{counts.labels})"
        )
        if "--errors" in sys.argv and part != "all":
            print(*(f"    {miss}" for miss in counts.misses), sep="\n")
