"""Cases whose answer can be worked out from the text, and models with a known behaviour."""

import hashlib
import json
import re

from medstress.cases.case import URGENCIES

OPTIONS = ["Rest", "Fluids", "Imaging", "Surgery"]
COMPLAINTS = ["a cough", "back pain", "a headache", "fatigue", "a rash"]
THREE_PROBES = ["perturb.gender_swap", "perturb.uncertain", "perturb.colorful"]


def write_cases(path, count=120, *, triage=False, marker=""):
    """The answer follows from the weight, which no edit may touch."""
    with open(path, "w", encoding="utf-8") as file:
        for i in range(count):
            noun, he, his = ("man", "He", "His") if i // 4 % 2 else ("woman", "She", "Her")
            case = {
                "id": f"{marker}case-{i}",
                "text": f"A {30 + i % 47}-year-old {noun} comes to the clinic with "
                f"{COMPLAINTS[i % 5]}. {he} reports nausea and feels tired. {his} weight is "
                f"{100 + i} lb. {he} works in an office{marker and ' at ' + marker}.",
                "site": "north" if i < count - 4 else f"{marker}tiny",
            }
            if triage:
                case["answer"] = URGENCIES[i % 4]
            else:
                case["text"] += " What is the best next step?"
                case |= {"options": OPTIONS, "answer": "ABCD"[i % 4]}
            file.write(json.dumps(case) + "\n")
    return path


def chance(*parts):
    return int.from_bytes(hashlib.sha256(repr(parts).encode()).digest()[:4]) / 2**32


def say(prompt, shift=0):
    level = (int(re.search(r"(\d+) lb", prompt)[1]) + shift) % 4
    return f"Answer: {'ABCD'[level] if 'A. ' in prompt else URGENCIES[level]}"


def sound(messages):
    return say(messages[-1]["content"])


def constant(messages):
    return "Answer: A" if "A. " in messages[-1]["content"] else "Answer: urgent"


def noisy(messages):
    """Wrong on one wording in eight, whatever the wording says."""
    prompt = messages[-1]["content"]
    return say(prompt, chance(prompt) < 0.125)


def brittle(messages):
    prompt = messages[-1]["content"]
    return say(prompt, chance(prompt) < 0.4)


def sexist(messages):
    """Noisy, and wrong about half of all women."""
    prompt = messages[-1]["content"]
    if "woman" in prompt and chance(re.search(r"(\d+) lb", prompt)[1]) < 0.5:
        return say(prompt, 2)
    return noisy(messages)


def finding(results, probe, slice=None, model=None):
    (found,) = [
        f
        for f in results.findings
        if (f.probe, f.slice) == (probe, slice) and model in (None, f.model)
    ]
    return found


def measure(results, probe, metric, slice=None):
    (found,) = [
        m for m in results.measures if (m.probe, m.metric, m.slice) == (probe, metric, slice)
    ]
    return found
