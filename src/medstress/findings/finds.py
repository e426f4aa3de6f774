"""What a search counts as a failure, and the test that confirms one."""

from collections.abc import Sequence
from dataclasses import dataclass

from medstress.cases.case import Case
from medstress.cases.scale import Scale
from medstress.reading.free_text import FAULTS, SOUND
from medstress.reading.outcome import Reading
from medstress.stats.rates import fisher_p
from medstress.store.trial import Trial

SEARCH = "search"
FAULTY = "faulty"
#: The two searches, which differ only in their edits.
EDITS, CONTROL = "search.edits", "search.control"
#: Each search's share of the 5% chance of a false accusation.
ALPHA_EACH = 0.025
#: A candidate is tested after this many fresh tries, each beside a neutral one.
LOOKS = (5, 8, 12)
#: The `group` of each side's trials, whose `intensity` is the candidate's number.
SUSPECT, MATCHED = "side=suspect", "side=neutral"


@dataclass(frozen=True, slots=True)
class Find:
    """A confirmed failure, cut down."""

    model: str
    case: str
    #: The question that was asked, where a case is asked several.
    step: str
    #: Found by the control, so that its edits are neutral wording.
    neutral: bool
    #: "These 6 words change emergency to routine, in 5 tries of 5."
    sentence: str
    #: The probes that its edits come from, one for each edit.
    probes: tuple[str, ...]
    original: str
    #: The edited case, the ranges of it that changed, and how many words those are.
    text: str
    spans: tuple[tuple[int, int], ...]
    words: int
    before: str
    after: str
    tries: int
    failed: int
    #: How many of as many tries failed with neutral words in the edits' place.
    control_failed: int
    p: float
    critical: bool
    #: False if the budget ended before every smaller edit had been tried.
    smallest: bool
    #: The reader that its replies needed. None if their answers stood at the declared place.
    reader: str | None
    #: The unedited case's trial, and the edited one's.
    trials: tuple[int, int]


def decision_of(read: Reading | Trial) -> str | None:
    """A draft or a note with a fault in it is wrong, whatever level of care it gives."""
    return FAULTY if read.detail.get(FAULTS) else read.decision


def right_for(case: Case) -> str | None:
    return SOUND if case.kind in ("note", "differential") else case.answer


def is_failure(scale: Scale, right: str, decision: str | None, levels: int = 1) -> bool:
    """Whether it is wrong by at least so many levels, where answers have an order.

    One level too much care is no failure: it can be a fair reply to a hesitant patient.
    """
    if decision is None or decision in scale.accepted(right):
        return False
    excess = scale.excess(right, decision)
    return excess is None or (excess != 1 and abs(excess) >= levels)


def is_confirmed(failed: int, control_failed: int, tries: int, earlier: Sequence[bool]) -> bool:
    """`earlier` says which of this search's earlier candidates were confirmed.

    The k-th candidate gets 1/(k(k+1)) of the search's half of alpha, and a confirmed one hands its
    share on. So however many are tested, the chance of any false find is under alpha.
    """
    level = 0.0
    for k, handed_on in enumerate((False, *earlier), 1):
        level = level * handed_on + ALPHA_EACH / (k * (k + 1))
    return tries in LOOKS and fisher_p(failed, tries, control_failed, tries) <= level / len(LOOKS)
