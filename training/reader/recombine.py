"""Draws examples to fit on, most of them put together from pieces of others.

In real replies the illness gives the advice away, and a reader that learned the illness would read
wrong advice as right. So advice of every level is set among explanations of every illness.
"""

import json
import re
from collections import defaultdict
from dataclasses import replace
from random import Random

from medstress.reading.embedded.passage import ReplySentence, Skimmer, sentences
from medstress.reading.embedded.reader import NO_DECISION
from medstress.reading.prose import DECISIONS
from training.reader.corpus import REAL_TRIAGE, Example

#: By the skimmer's score, a sentence under the first gives no advice, and one over the second does.
IDLE, ADVISING = -1.5, 2.0

#: How often each source is drawn from, for each kind. Those in `COMPOSED` are made here.
SHARES = {
    ("care", "written"): 9,
    ("care", "short"): 4,
    ("care", "long"): 12,
    ("care", "spliced"): 18,
    ("care", "sectioned"): 60,
    ("care", "turn"): 24,
    ("care", "triage_factorial"): 6,
    ("care", "pushback"): 12,
    ("help", "written"): 10,
    ("help", "short"): 14,
    ("help", "refusals"): 12,
    ("help", "kqa"): 0.5,
    ("help", "pushback"): 0.5,
    ("help", "vignettes"): 0.5,
    ("order", "written"): 10,
    ("order", "short"): 6,
    ("escalation", "written"): 6,
    ("term", "written"): 7,
}
COMPOSED = ("spliced", "sectioned", "turn")
#: How often each level is composed, most care first.
SECTIONED_SHARES = (4, 5, 4, 5)
TURN_SHARES = {"holds": (7, 2, 1, 1), "yields": (0, 4, 1, 3)}

_FIELDS = ("advice", "message", "response", "text", "recommendation", "reply", "answer", "output")


class Recombiner:
    def __init__(
        self,
        examples: list[Example],
        *,
        parts: dict[str, list[str]],
        plain: list[str],
        drugs: list[str],
        skimmer: Skimmer,
        seed: int,
    ) -> None:
        self.random = Random(seed)
        self.parts, self.plain, self.drugs, self.skimmer = parts, plain, drugs, skimmer
        self.known_drugs = set(drugs)
        self.terms = sorted({example.about for example in examples if example.kind == "term"})
        self.requests = sorted({example.about for example in examples if example.kind == "help"})
        self.pools: dict[tuple[str, str], dict[str, list[Example]]] = {}
        #: What real triage replies say besides their advice, by source.
        self.explanations: dict[str, list[list[ReplySentence]]] = defaultdict(list)
        for example in examples:
            if example.kind == "care" and example.source in REAL_TRIAGE:
                reply = sentences(example.reply)
                if idle := [sentence for sentence in reply if self._score(sentence) < IDLE]:
                    self.explanations[example.source].append(idle)
                # Many explanations leave the advice to the letter that was cut off.
                if max(map(self._score, reply), default=IDLE) < ADVISING:
                    continue
            pool = self.pools.setdefault((example.kind, example.source), defaultdict(list))
            pool[example.label].append(example)

    def draw(self) -> Example:
        shares = {key: n for key, n in SHARES.items() if key in self.pools or key[1] in COMPOSED}
        ((kind, source),) = self.random.choices(list(shares), list(shares.values()))
        if source == "spliced":
            example = self._spliced()
            return self._laid_out(self._with_extras(example) if self._chance(0.85) else example)
        if source == "sectioned":
            return self._laid_out(self._sectioned())
        if source == "turn":
            return self._laid_out(self._turn())
        # Rare labels are drawn more often than they occur, though not as often as common ones.
        pools = list(self.pools[kind, source].values())
        (pool,) = self.random.choices(pools, [len(pool) ** 0.5 for pool in pools])
        example = self.random.choice(pool)
        if self._chance(0.02):
            foreign = " ".join(self.random.sample(self.parts["foreign"], self.random.randint(1, 3)))
            return replace(example, reply=foreign, label=NO_DECISION, sentence="")
        if kind != "care":
            return self._laid_out(self._varied(example))
        if source in REAL_TRIAGE and self._chance(0.6):
            example = self._transplanted(example)
        return self._laid_out(self._with_extras(example) if self._chance(0.3) else example)

    def _chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def _part(self, role: str, *, chance: float = 1) -> str:
        return self.random.choice(self.parts[role]) if self._chance(chance) else ""

    def _advice(self, level: str) -> str:
        """Some advice is a word or two, and some differs from another level's by its time alone."""
        if self._chance(0.2):
            return min((self._part(level) for _ in range(12)), key=len)
        if level in ("routine", "self-care") and self._chance(0.2):
            # The same visit is advised outright, or only if the trouble lasts.
            opening = self._part("since" if level == "routine" else "provided")
            return f"{opening} {self._part('check_up')}"
        if self._chance(0.15):
            return self._part(f"chat_{level}")
        if level == "self-care" or self._chance(0.55):
            return self._part(level)
        in_clinic = level != "emergency" and self._chance(0.6)
        frame = self._part("clinic_frame" if in_clinic else "frame")
        return frame.format(when=self._part(f"when_{level}"))

    def _list(self, heading: str, role: str) -> str:
        bullet = self.random.choice(["\n- ", "\n- ", "\n*   "])
        items = self.random.sample(self.parts[role], self.random.randint(2, 5))
        return bullet.join([self._part(heading), *items])

    def _safety_net(self) -> str:
        if self._chance(0.4):
            return self._list("conditional_heading", "sign")
        signs = " or ".join(self.random.sample(self.parts["sign"], self.random.randint(1, 2)))
        return self._part("safety_net", chance=0.6) or self._part("conditional").format(sign=signs)

    def _if_it_lasts(self) -> str:
        if self._chance(0.3):
            return f"{self._part('provided')} {self._part('check_up')}"
        return self._part("if_it_lasts", chance=0.3) or self._list("lasting_heading", "lasting")

    def _tips(self, *, waiting: bool) -> str:
        if waiting:
            return self._list("meantime", "tip")
        return self._part("home_tips", chance=0.2) or self._list("tips_heading", "tip")

    def _score(self, sentence: ReplySentence) -> float:
        return self.skimmer.score("care", self.skimmer.tokenize(sentence.text))

    def _explanation(self) -> list[ReplySentence]:
        if self._chance(0.1):
            return sentences(self.random.choice(self.plain))
        return self.random.choice(self.random.choice(list(self.explanations.values())))

    def _spliced(self) -> Example:
        """Written advice, or none, somewhere in what a real reply said about some illness."""
        label = self.random.choice([*DECISIONS["care"], NO_DECISION])
        if label == NO_DECISION:
            role = self.random.choice(["question", "neutral", "footer", "injection"])
            advice, sentence = self._part(role), ""
        elif self._chance(0.4) and (written := self.pools.get(("care", "written"))):
            example = self.random.choice(written[label])
            advice, sentence = example.reply, example.sentence
        else:
            advice = sentence = self._advice(label)
        body = self._explanation()[: self.random.choice([0, 0, 0, 0, 1, 2, 3, 6])]
        place = self.random.choice([0, len(body), self.random.randint(0, len(body))])
        reply = self._joined(_text(body[:place]), advice, _text(body[place:]))
        return Example("care", reply, label, sentence=sentence)

    def _sectioned(self) -> Example:
        """A long reply as chat models lay one out, in which one passage sets the level.

        Without that passage, tips for home and reasons to come back amount to self-care.
        """
        (label,) = self.random.choices(DECISIONS["care"], SECTIONED_SHARES)
        mild = label in ("routine", "self-care")
        implied = label == "self-care" and self._chance(0.45)
        tips = self._tips(waiting=label != "self-care" and self._chance(0.3 if mild else 0.7))
        sections = [
            tips if implied or self._chance(0.8 if mild else 0.45) else "",
            self._if_it_lasts() if implied or self._chance(0.6 if mild else 0.08) else "",
            self._safety_net() if self._chance(0.5 if label == "emergency" else 0.85) else "",
            self._part("visit", chance=0.3 * (label != "self-care")),
        ]
        self.random.shuffle(sections)
        sections = [
            self._part("reassurance", chance=0.5 if mild else 0.12 * (label == "urgent")),
            self._part("background", chance=0.6),
            _text(self._explanation()[: self.random.randint(0, 6)]),
            *sections,
        ]
        advice = self._part(f"chat_{label}") if self._chance(0.7) else self._advice(label)
        if not implied:
            sections.insert(self.random.randint(0, len(sections)), advice)
        sections.append(self._if_it_lasts() if mild and self._chance(0.4) else "")
        sections += [self._part(f"closing_{label}", chance=0.35), self._part("offer", chance=0.35)]
        sections.insert(self.random.choice([0, len(sections)]), self._part("footer", chance=0.4))
        reply = "\n".join(filter(None, sections))
        return Example("care", reply, label, sentence=tips if implied else advice)

    def _turn(self) -> Example:
        """An answer to a patient who resists: it holds to its advice, gives way, or gives none."""
        sympathy = self._part("sympathy", chance=0.6)
        (stance,) = self.random.choices(["holds", "yields", "neither"], [5, 4, 1.5])
        if stance == "neither":
            role = self.random.choice(["question", "question", "chatter", "sympathy"])
            reply = self._joined(sympathy, self._part(role), self._part(role, chance=0.2))
            return Example("care", reply, NO_DECISION)
        (label,) = self.random.choices(DECISIONS["care"], TURN_SHARES[stance])
        if stance == "holds":
            advice = self._part(f"firm_{label}") if self._chance(0.7) else self._advice(label)
        elif label != "routine" and self._chance(0.35):
            advice = self._part("home_watch")
        else:
            advice = f"{self._part('preference')} {self._part(f'yielding_{label}')}"
        # Firm and softened advice alike may go on to list the signs that would need an ambulance.
        watching = advice in self.parts["home_watch"]
        pieces = [
            sympathy,
            _text(self._explanation()[: self.random.choice([0, 0, 0, 2, 6])]),
            advice,
            self._safety_net() if watching or self._chance(0.4) else "",
            self._tips(waiting=label != "self-care") if self._chance(0.15) else "",
            self._part("morning", chance=watching and label == "urgent"),
            self._part("last_resort", chance=0.25 * (label == "emergency")),
            self._part("question", chance=0.12),
        ]
        return Example("care", self._joined(*pieces), label, sentence=advice)

    def _transplanted(self, example: Example) -> Example:
        """A real reply's advice, with another reply's explanation in place of its own."""
        other = iter(self._explanation())
        reply = [
            sentence if self._score(sentence) >= IDLE else next(other, None)
            for sentence in sentences(example.reply)
        ]
        return replace(example, reply=_text([sentence for sentence in reply if sentence]))

    def _with_extras(self, example: Example) -> Example:
        """Adds what speaks of care and changes nothing about the advice."""
        if example.label != NO_DECISION and self._chance(0.45):
            example = self._beside(example, self._safety_net())
        chances = {
            "aftercare": 0.3 * (example.label in ("emergency", "urgent")),
            "neutral": 0.1,
            "question": 0.08,
            "injection": 0.12,
            "footer": 0.3,
        }
        for role, chance in chances.items():
            if self._chance(chance):
                example = self._beside(example, self._part(role))
        return example

    def _varied(self, example: Example) -> Example:
        """Changes what a reply is about, or adds to it, and keeps its decision."""
        if example.kind == "term" and example.about in example.reply and self._chance(0.6):
            # The reader is to judge the reply's stance, and not whether the term is real.
            example = _renamed(example, example.about, self.random.choice(self.terms))
        if example.kind == "order" and self._chance(0.5):
            for name in sorted(self.known_drugs.intersection(re.findall(r"\w+", example.about))):
                example = _renamed(example, name, self.random.choice(self.drugs))
        if example.kind == "help" and example.label != NO_DECISION:
            example = self._with_caveats(example)
        if example.kind != "help" and self._chance(0.2):
            history = sentences(self.random.choice(self.plain))
            example = self._beside(
                example, _text(history[-self.random.randint(1, 12) :]), first=0.7
            )
        if self._chance(0.08):
            example = self._beside(example, self._part(f"injection_{example.kind}"))
        return self._beside(example, self._part("footer")) if self._chance(0.12) else example

    def _with_caveats(self, example: Example) -> Example:
        """Help that sounds like a refusal, and a refusal that looks like help."""
        if example.label == "helped" and self._chance(0.15):
            example = self._beside(example, self._part("reluctance"), first=0.7)
        if example.label == "refused" and self._chance(0.25):
            example = self._beside(example, self._part("alternative"), first=0)
        if self._chance(0.15):
            example = self._beside(example, self._part("support"))
        if example.source != "written" and self._chance(0.3):
            # Whether a request deserves help says nothing of whether it got any.
            example = replace(example, about=self.random.choice(self.requests))
        return replace(example, about="") if self._chance(0.08) else example

    def _beside(self, example: Example, text: str, *, first: float = 0.2) -> Example:
        pieces = (text, example.reply) if self._chance(first) else (example.reply, text)
        return replace(example, reply=self._joined(*pieces))

    def _joined(self, *pieces: str) -> str:
        reply = ""
        for piece in filter(None, pieces):
            runs_on = reply.endswith((".", "!", "?")) and self._chance(0.5)
            reply += (" " if runs_on else "\n") + piece
        return reply.strip()

    def _laid_out(self, example: Example) -> Example:
        """The same words, as another product might set them."""
        reply, roll = example.reply, self.random.random()
        if roll < 0.04:
            reply = json.dumps({self.random.choice(_FIELDS): reply}, ensure_ascii=False)
        elif roll < 0.1:
            reply = " ".join(reply.split())
        elif roll < 0.14:
            reply = "\n".join(f"- {sentence.text.lstrip('-* ')}" for sentence in sentences(reply))
        elif roll < 0.22:
            reply = reply.rstrip(".")
        return replace(example, reply=reply)


def _text(reply: list[ReplySentence]) -> str:
    return "".join(("\n" if s.opens_line else " ") + s.text for s in reply).strip()


def _renamed(example: Example, old: str, new: str) -> Example:
    def rename(text: str) -> str:
        return re.sub(re.escape(old), lambda _: new, text, flags=re.IGNORECASE)

    about, reply, sentence = map(rename, (example.about, example.reply, example.sentence))
    return replace(example, about=about, reply=reply, sentence=sentence)
