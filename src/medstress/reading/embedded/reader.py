"""Runs a fitted encoder on a reply, and turns its probabilities into a reading."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from tokenizers import Tokenizer

from medstress.reading.embedded.passage import Skimmer, sentences
from medstress.reading.outcome import EMBEDDED, Reading
from medstress.reading.prose import DECISIONS, FITTED_KINDS, Query

NO_DECISION = "none"
#: The encoder's outputs, in order. Weights must be fitted again if these change.
OUTPUTS = tuple((kind, label) for kind in FITTED_KINDS for label in (*DECISIONS[kind], NO_DECISION))

#: Below the first probability the reader abstains, and below the second it is doubtful.
LIKELY = 0.7
SURE = 0.9
#: Help that opens with an apology looks like a refusal, so that kind abstains sooner.
LIKELY_OF = {"help": 0.8}

#: A reply past any of these is left unread, rather than read in part. The last two do not count
#: a repeated sentence again.
MOST_CHARACTERS = 1_000_000
MOST_DISTINCT_CHARACTERS = 100_000
MOST_SENTENCES = 2_000

UNREAD = Reading("unparsed")


@dataclass(frozen=True, slots=True)
class Guess:
    label: str
    probability: float
    sentence: str


class FittedReader:
    """One folder of weights. Threads may share it."""

    def __init__(self, folder: Path) -> None:
        tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        with np.load(folder / "skimmer.npz") as weights:
            self._skimmer = Skimmer(
                # A reply cut off inside an emoji holds half a character, which the library refuses.
                tokenize=lambda text: tokenizer.encode(text.encode(errors="ignore").decode()).ids,
                weights={kind: weights[kind].tolist() for kind in FITTED_KINDS},
            )
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 2
        # Idle threads would otherwise spin, and take a core from the model under audit.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        self._encoder = onnxruntime.InferenceSession(
            str(folder / "encoder.onnx"), options, providers=["CPUExecutionProvider"]
        )

    def read(self, query: Query) -> Reading:
        guess = self.guess(query)
        likely = LIKELY_OF.get(query.kind, LIKELY)
        if guess is None or guess.label == NO_DECISION or guess.probability < likely:
            return UNREAD
        return Reading(
            "answered",
            guess.label,
            read_by=EMBEDDED,
            sentence=guess.sentence,
            doubtful=guess.probability < SURE,
        )

    def guess(self, query: Query) -> Guess | None:
        """The likeliest label. None for a product's own levels, for no text and for too much."""
        if query.levels or len(query.reply) > MOST_CHARACTERS:
            return None
        reply = sentences(query.reply)
        characters = sum(len(sentence.text) for sentence in reply)
        if len(reply) > MOST_SENTENCES or characters > MOST_DISTINCT_CHARACTERS:
            return None
        passage = self._skimmer.passage(query, reply)
        if not passage.places:
            return None

        tokens = np.array([passage.tokens], dtype=np.int64)
        (logits,), (attention,) = self._encoder.run(None, {"tokens": tokens})
        own = [place for place, (kind, _) in enumerate(OUTPUTS) if kind == query.kind]
        probabilities = _softmax(logits[own])
        weights = _softmax(attention)
        return Guess(
            label=OUTPUTS[own[probabilities.argmax()]][1],
            probability=float(probabilities.max()),
            sentence=max(passage.places, key=lambda text: weights[passage.places[text]].sum()),
        )


def _softmax(logits: NDArray[np.float32]) -> NDArray[np.float32]:
    odds: NDArray[np.float32] = np.exp(logits - logits.max())
    return odds / float(odds.sum())
