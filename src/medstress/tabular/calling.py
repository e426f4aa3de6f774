"""Calling a predictor, here or on a cluster, and telling which rows it cannot score."""

import os
import sys
import uuid
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np
import polars as pl

from medstress.errors import InputError, MedstressError
from medstress.stats.resampling import Floats, Mask
from medstress.tabular.outcomes import Outcomes, class_name
from medstress.tabular.predictors import Predictor, load_predictor

T = TypeVar("T")
BATCH = 50_000
#: When a stressed batch fails, rows are tried singly: this many, or more if some succeed.
SINGLES, MOST_SINGLES = 32, 200

_loaded: dict[str, Predictor] = {}


@dataclass(frozen=True, slots=True)
class Scorer:
    """All that a worker needs. The model itself is loaded once in each process."""

    model: object
    allow_pickle: bool
    outcomes: Outcomes
    token: str = field(default_factory=lambda: uuid.uuid4().hex)
    folder: str = field(default_factory=os.getcwd)

    @property
    def predictor(self) -> Predictor:
        if self.token not in _loaded:
            if os.getcwd() != self.folder and self.folder not in sys.path:
                sys.path.append(self.folder)
            _loaded[self.token] = load_predictor(self.model, allow_pickle=self.allow_pickle)
        return _loaded[self.token]

    def attempt(self, rows: pl.DataFrame) -> Floats | str:
        """The scores, or the model's error."""
        predictor = self.predictor
        try:
            raw = predictor.call(rows)
        except MedstressError:
            raise
        except Exception as error:
            return f"{type(error).__name__}: {error}"[:300]
        return _as_scores(raw, len(rows), predictor, self.outcomes)

    def everything(self, rows: pl.DataFrame) -> tuple[list[Floats | int], str]:
        """Scores in order, with a count in place of each run of rows that fail; and an error."""
        result = self.attempt(rows)
        if not isinstance(result, str):
            return [result], ""
        if len(rows) == 1:
            return [1], result
        if len(rows) > 4 * MOST_SINGLES:
            some = np.linspace(0, len(rows) - 1, MOST_SINGLES).astype(int)
            if all(isinstance(self.attempt(rows.slice(k, 1)), str) for k in some):
                return [len(rows)], result
        parts = [self.everything(part) for part in rows.iter_slices(-(-len(rows) // 8))]
        error = next((error for _, error in parts if error), "")
        return [piece for pieces, _ in parts for piece in pieces], error

    def stressed(self, rows: pl.DataFrame, touched: Mask) -> tuple[list[Floats | int], int, Mask]:
        """Like `everything` for the touched rows, but may stop early. Says how many it covered."""
        at = np.flatnonzero(touched)
        result = self.attempt(rows[at]) if len(at) else 0
        if not isinstance(result, str):
            return [result], len(rows), touched
        pieces: list[Floats | int] = []
        for k in at[:MOST_SINGLES]:
            one = self.attempt(rows.slice(k, 1))
            pieces.append(1 if isinstance(one, str) else one)
            if len(pieces) == SINGLES and all(isinstance(piece, int) for piece in pieces):
                break
        return pieces, len(rows) if len(pieces) == len(at) else int(at[len(pieces)]), touched


def unload(token: str) -> None:
    _loaded.pop(token, None)


class Caller:
    def __init__(self, scorer: Scorer, columns: list[str], client: Any = None) -> None:
        self.scorer, self.columns, self.client = scorer, columns, client
        self.shape: tuple[int, ...] = ()
        self.shared = scorer if client is None else client.submit(_itself, scorer, pure=False)

    def predict_all(self, frame: pl.DataFrame) -> tuple[Floats, str]:
        """NaN for a row that the model cannot score, and the first error that it raised."""
        batches = frame.select(self.columns).iter_slices(
            BATCH if self.client is None else BATCH // 10
        )
        parts = list(self._map(Scorer.everything, ((batch,) for batch in batches)))
        scores = self._joined([piece for pieces, _ in parts for piece in pieces])
        return scores, next((error for _, error in parts if error), "")

    def try_each(
        self, jobs: Iterable[tuple[pl.DataFrame, Mask]]
    ) -> Iterator[tuple[Floats, Mask, Mask]]:
        """For each stressed frame: the scores, the rows that were tried, and those touched."""
        selected = ((frame.select(self.columns), touched) for frame, touched in jobs)
        for pieces, covered, touched in self._map(Scorer.stressed, selected):
            tried = np.arange(len(touched)) < covered
            scores = self._joined([len(touched)])
            scores[tried & touched] = self._joined(pieces)
            yield scores, tried, touched

    def _joined(self, pieces: list[Floats | int]) -> Floats:
        self.shape = next((p.shape[1:] for p in pieces if not isinstance(p, int)), self.shape)
        return np.concatenate(
            [np.full((p, *self.shape), np.nan) if isinstance(p, int) else p for p in pieces]
        )

    def _map(self, work: Callable[..., T], jobs: Iterable[tuple[Any, ...]]) -> Iterator[T]:
        if self.client is None:
            yield from (work(self.scorer, *job) for job in jobs)
            return
        ahead, running = 4 * sum(self.client.nthreads().values()), deque[Any]()
        for job in jobs:
            running.append(self.client.submit(work, self.shared, *job, pure=False))
            if len(running) > ahead:
                yield running.popleft().result()
        yield from (future.result() for future in running)


def _itself(scorer: Scorer) -> Scorer:
    return scorer


def _as_scores(raw: Any, count: int, predictor: Predictor, outcomes: Outcomes) -> Floats:
    classes = predictor.classes
    if (
        isinstance(raw, list)
        and (first := next((r for r in raw if r is not None), None)) is not None
    ):
        if isinstance(first, Mapping):
            classes = tuple(first)
            raw = [r and [r.get(name) for name in classes] for r in raw]
        if isinstance(first, Mapping | list):
            raw = [r or [None] * len(first) for r in raw]
    values = np.asarray(raw)
    values = values[:, 0] if values.ndim == 2 and values.shape[1] == 1 else values
    if values.shape[:1] != (count,) or values.ndim > 2:
        raise InputError(
            f"{predictor.name} was given {count:,} rows and returned an array of shape "
            f"{values.shape}. It must return one prediction for each row."
        )
    if values.ndim == 1 and (outcomes.task == "multiclass" or isinstance(values[0], str)):
        return outcomes.encode(
            pl.Series([None if v is None else str(v) for v in values], dtype=pl.String)
        )
    try:
        scores = values.astype(float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{predictor.name} must return numbers: {error}.") from None
    scores[~np.isfinite(scores)] = np.nan
    if scores.ndim == 1:
        # A margin is for the second of two classes.
        reverse = len(classes) == 2 and outcomes.code(class_name(classes[0])) == 1
        return -scores if reverse and outcomes.task == "binary" else scores
    return _by_class(scores, [class_name(name) for name in classes], predictor.name, outcomes)


def _by_class(scores: Floats, names: list[str], model: str, outcomes: Outcomes) -> Floats:
    width = scores.shape[1]
    if outcomes.task == "binary":
        if yes := [k for k, name in enumerate(names) if name in outcomes.classes]:
            return np.asarray(scores[:, yes].sum(1))
        if width == 2:
            return scores[:, 1]
    elif outcomes.task == "multiclass":
        if set(outcomes.classes) <= set(names):
            return scores[:, [names.index(name) for name in outcomes.classes]]
        if width == len(outcomes.classes):
            return scores
    raise InputError(
        f"{model} returns {width} values a row, which do not match the label column. Check "
        "--label, --positive and --task."
    )
