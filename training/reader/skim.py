"""Fits the linear model that picks out the sentences which bear on the decision."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import Bounds, minimize
from scipy.sparse import csr_matrix
from scipy.special import expit

from medstress.reading.embedded.passage import PAD, Skimmer, sentences
from medstress.reading.prose import DECISIONS, FITTED_KINDS
from training.reader.corpus import REAL_TRIAGE, Example

#: The encoder must also see safety nets, and advice that names no time. Real replies are full of
#: the latter, and few are written, so they count eight times.
BEARING = (
    *(
        f"{style}{level}"
        for level in DECISIONS["care"]
        for style in ("", "chat_", "chat_", "firm_")
    ),
    *("safety_net", "if_it_lasts", "conditional_heading", "lasting_heading", "tips_heading"),
    *("yielding_urgent", "yielding_routine", "yielding_self-care", "home_watch", "morning"),
    *("check_up", "provided", "since"),
    *["vague"] * 8,
)


def texts_of(*replies: str) -> list[str]:
    return [sentence.text for reply in replies for sentence in sentences(reply)]


def fit_skimmer(
    examples: list[Example],
    *,
    parts: dict[str, list[str]],
    plain: list[str],
    tokenize: Callable[[str], list[int]],
    vocabulary: int,
) -> Skimmer:
    def fitted(bearing: list[str], idle: list[str]) -> list[float]:
        return _regression([*map(tokenize, bearing)], [*map(tokenize, idle)], vocabulary)

    background = texts_of(*plain[::3])
    weights: dict[str, list[float]] = {}
    for kind in FITTED_KINDS:
        own = [example for example in examples if example.kind == kind and example.sentence]
        others = [text for e in own for text in texts_of(e.reply) if not overlap(text, e.sentence)]
        bearing = texts_of(*(example.sentence for example in own))
        if kind == "care":
            bearing += texts_of(*(text for role in BEARING for text in parts[role]))
            first = Skimmer(tokenize, {kind: fitted(bearing, background)})
            others = _idle(examples, first)
        weights[kind] = fitted(bearing, others + background)
    return Skimmer(tokenize, weights)


def _regression(bearing: list[list[int]], idle: list[list[int]], vocabulary: int) -> list[float]:
    """Logistic, with no weight below zero: words about the illness must not outvote the advice."""
    rows = [sorted({PAD, *tokens}) for tokens in bearing + idle]
    tokens, starts = np.concatenate(rows), np.cumsum([0, *map(len, rows)])
    present = csr_matrix((np.ones(len(tokens)), tokens, starts), (len(rows), vocabulary))
    sizes = [len(bearing), len(idle)]
    signs, shares = np.repeat([1, -1], sizes), np.repeat([1, sizes[0] / sizes[1]], sizes)

    def loss(weights: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        margins = signs * (present @ weights)
        slope = weights - present.T @ (shares * signs * expit(-margins))
        return shares @ np.logaddexp(0, -margins) + weights @ weights / 2, slope

    least = np.where(np.arange(vocabulary) == PAD, -np.inf, 0)
    found = minimize(loss, np.zeros(vocabulary), jac=True, method="L-BFGS-B", bounds=Bounds(least))
    return [float(weight) for weight in found.x.astype(np.float16)]


def overlap(text: str, other: str) -> bool:
    return bool(other) and (text in other or other in text)


def _idle(examples: list[Example], first: Skimmer) -> list[str]:
    """Real replies have no marked sentence, so a first fit picks out the idler half of each."""
    found = []
    for example in examples:
        if example.kind == "care" and example.source in REAL_TRIAGE:
            texts = texts_of(example.reply)
            texts.sort(key=lambda text: first.score("care", first.tokenize(text)))
            found += texts[: len(texts) // 2]
    return found
