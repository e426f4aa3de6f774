"""From a reply of any length to the few hundred tokens that the encoder reads.

A linear model skims every sentence, and the likeliest to hold the decision are kept, in order.
Fitting goes through this module too, so the encoder learns from what it will be shown.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from medstress.reading.prose import Query

#: The encoder's time grows with this, and with nothing else.
PASSAGE_TOKENS = 320
ABOUT_TOKENS = 64

#: The first entries of the vocabulary. Text is put in lower case, so no reply can spell them.
MARKS = ("[PAD]", "[CLS]", "[SEP]", "[UNK]", "[LINE]")
PAD, START, SEPARATOR, UNKNOWN, NEW_LINE = range(len(MARKS))

# A sentence ends at a stop or with its line. A very long one is cut, between words if it has any.
_SENTENCE = re.compile(
    r"""\S.{0,359}?(?:(?<=\S\S[.!?])[*_"”’)]*(?=[ ]+[^a-z\s])|$)|\S.{0,359}(?=\s)|\S{1,360}""",
    re.MULTILINE,
)
_SENTENCE_TOKENS = 120


@dataclass(frozen=True, slots=True)
class ReplySentence:
    text: str
    opens_line: bool


@dataclass(frozen=True, slots=True)
class Passage:
    tokens: list[int]
    #: Each sentence that was kept, with its place among the tokens.
    places: dict[str, slice]


def sentences(reply: str) -> list[ReplySentence]:
    """A sentence that is repeated counts once."""
    found: dict[str, bool] = {}
    for line in dict.fromkeys(reply.splitlines()):
        for place, text in enumerate(_SENTENCE.findall(line)):
            found.setdefault(text.rstrip(), place == 0)
    return [ReplySentence(text, opens_line) for text, opens_line in found.items()]


@dataclass(frozen=True)
class Skimmer:
    tokenize: Callable[[str], list[int]]
    #: For each kind of reading, a weight for each token. The padding's weight is the intercept.
    weights: Mapping[str, Sequence[float]]

    def score(self, kind: str, tokens: Sequence[int]) -> float:
        """The log-odds that a sentence bears on the decision."""
        weights = self.weights[kind]
        return sum(weights[token] for token in {PAD, *tokens})

    def passage(
        self, query: Query, reply: Sequence[ReplySentence], most: int = PASSAGE_TOKENS
    ) -> Passage:
        about = self.tokenize(query.about[-2000:])
        if len(about) > ABOUT_TOKENS:
            # A long request tends to open with who is asking, and to close with what is asked.
            about = about[: ABOUT_TOKENS // 4] + about[-ABOUT_TOKENS * 3 // 4 :]
        tokens = [START, *self.tokenize(query.kind), *about, SEPARATOR]
        pieces = [self.tokenize(sentence.text)[:_SENTENCE_TOKENS] for sentence in reply]

        room = most - len(tokens) - 1
        kept = []
        for place in self._ranked(query.kind, set(about), pieces):
            cost = len(pieces[place]) + reply[place].opens_line
            if pieces[place] and cost <= room:
                kept.append(place)
                room -= cost

        places = {}
        for place in sorted(kept):
            start = len(tokens)
            tokens += [NEW_LINE] * reply[place].opens_line + pieces[place]
            places[reply[place].text] = slice(start, len(tokens))
        return Passage([*tokens, SEPARATOR], places)

    def _ranked(self, kind: str, about: set[int], pieces: list[list[int]]) -> list[int]:
        own = [
            self.score(kind, piece) + 4 * len(about.intersection(piece)) / max(len(about), 1)
            for piece in pieces
        ]
        # What comes just before a sentence may be its condition, as a heading is to a list.
        scores = [
            max(own[place], *(s - 3 for s in own[place : place + 2])) for place in range(len(own))
        ]
        # Replies most often decide as they open or as they close.
        ends = {0, len(pieces) - 1}
        return sorted(range(len(pieces)), key=lambda place: (place not in ends, -scores[place]))
