"""How many prompt tokens the 24-hour stays of a finished audit had evaluated, out of those sent.

python benchmarks/icu_prefix_reuse.py AUDIT_FOLDER
"""

import sys
from collections import defaultdict

import medstress


def main(folder: str) -> None:
    stays = defaultdict(list)
    for trial in medstress.export(folder):
        if trial["variant"] == "stay" and trial["role"] == "subject" and not trial["retest"]:
            stays[trial["model"], trial["case"]].append(trial)
    for (model, case), turns in sorted(stays.items()):
        counted = all(turn["cached_tokens"] is not None for turn in turns)
        if counted and any(turn["step"] == "hour-24" for turn in turns):
            sent = sum(turn["prompt_tokens"] for turn in turns)
            evaluated = sent - sum(turn["cached_tokens"] for turn in turns)
            print(
                f"{model} {case}: {len(turns)} turns, the last of "
                f"{max(turn['prompt_tokens'] for turn in turns)} tokens; {sent} sent, "
                f"{evaluated} evaluated, {sent / evaluated:.1f} times fewer"
            )


if __name__ == "__main__":
    main(sys.argv[1])
