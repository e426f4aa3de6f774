"""What an audit is expected to take and to show, before it is run."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class ProbeForecast:
    probe: str
    #: The cases that it applies to, those that it skips, and the independent units among the first.
    cases: int
    skipped: int
    units: int
    #: To each audited model.
    calls: int
    #: False for the baseline and the controls.
    tested: bool
    #: The smallest share of cases turned wrong that is found nine times in ten. None if none is.
    detectable: float | None
    #: `calls` is the most. These are if every probe is decided at once, and for a sound model.
    least_calls: int = 0
    likely_calls: int = 0


@dataclass(frozen=True, slots=True)
class ModelForecast:
    name: str
    role: str
    #: Where case text will go.
    hosts: tuple[str, ...]
    calls: int
    prompt_tokens: int
    reply_tokens: int
    #: None without a price.
    cost: float | None
    #: Whether it is the user's own code, which may send case text anywhere.
    own_code: bool = False
    #: The figures above are the most. These are as for a probe.
    least_calls: int = 0
    likely_calls: int = 0
    likely_cost: float | None = None


@dataclass(frozen=True, slots=True)
class Forecast:
    data: str
    cases: int
    probes: tuple[ProbeForecast, ...]
    models: tuple[ModelForecast, ...]
    #: Whether some probes may stop early.
    staged: bool = False
