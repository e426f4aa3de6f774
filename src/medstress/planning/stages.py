"""Which probes one model is still asked, from one stage to the next."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from medstress.findings.status import LAST_STAGE
from medstress.probes.asking import Stage
from medstress.probes.protocol import Probe


@dataclass(slots=True)
class Course:
    """Holds the stage of each arm: of the staged probes, and of controls, which have tests too."""

    probes: Sequence[Probe]
    #: The stages that earlier sittings finished. No arm stops short of replies that it has.
    earlier: Mapping[str, int] = field(default_factory=dict)
    #: The last stage that each arm has finished. A run that is cut short in the first counts as it.
    stages: dict[str, int] = field(init=False)
    number: int = 1
    undecided: set[str] = field(init=False)

    def __post_init__(self) -> None:
        self.undecided = {arm for probe in self.probes for arm in (probe.name, *probe.controls)}
        self.stages = dict.fromkeys(self.undecided, 1)

    @property
    def running(self) -> list[Probe]:
        """A decided probe still brings its controls, while their own test is undecided."""
        return [p for p in self.probes if not self.undecided.isdisjoint((p.name, *p.controls))]

    @property
    def open_probes(self) -> set[str]:
        return {probe.name for probe in self.probes} & self.undecided

    @property
    def stage(self) -> Stage | None:
        decided = {probe.name for probe in self.probes} - self.undecided
        return Stage((self.number,), decided) if self.probes else None

    @property
    def furthest(self) -> dict[str, int]:
        return {arm: max(n, self.earlier.get(arm, 1)) for arm, n in self.stages.items()}

    @property
    def is_new(self) -> bool:
        """Whether this stage takes some arm further than any sitting has."""
        return any(self.earlier.get(arm, 1) < self.number for arm in self.undecided)

    def among(self, probes: Sequence[Probe]) -> list[Probe]:
        """Those to run at this stage. A probe with no stages is asked whole in the first."""
        running = {probe.name for probe in self.running}
        return [probe for probe in probes if self.number == 1 or probe.name in running]

    def finish_stage(self, look: "Look") -> dict[str, str]:
        """Go on to the next stage. Returns the probes that this one decided, and their statuses."""
        self.stages |= dict.fromkeys(self.undecided, self.number)
        found = look(self)
        decided = {arm: found[arm] for arm in found if self.earlier.get(arm, 1) <= self.number}
        self.undecided = self.undecided - set(decided) if self.number < LAST_STAGE else set()
        self.number += 1
        return {probe.name: decided[probe.name] for probe in self.probes if probe.name in decided}


#: Analyses a model's replies so far, and gives the status of each arm that they decide.
Look = Callable[[Course], Mapping[str, str]]
