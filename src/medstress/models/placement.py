"""Which replica or worker takes a call."""

from collections import Counter
from collections.abc import Sequence

_REMEMBERED = 4096


class Placement:
    """The least busy place, except that a dialogue stays where its earlier turns are cached."""

    def __init__(self) -> None:
        self.load: Counter[str] = Counter()
        self._homes: dict[str, str] = {}

    def take(self, places: Sequence[str], affinity: str, *, dialogue: bool) -> str:
        """Choose among the working `places`. Follow with `release`."""
        home = self._homes.pop(affinity, "")
        if dialogue and home in places:
            place = home
        else:
            place = min(places, key=lambda other: (self.load[other], other != home))
        if affinity:
            self._homes[affinity] = home if home in places else place
            if len(self._homes) > _REMEMBERED:
                del self._homes[next(iter(self._homes))]
        self.load[place] += 1
        return place

    def release(self, place: str) -> None:
        self.load[place] -= 1
