"""Which replica or worker takes a call."""

from collections import Counter
from collections.abc import Mapping, Sequence

from medstress.models.chat import Message

_REMEMBERED = 65_536


class Placement:
    """The least busy place, except that a dialogue stays where it began, with its cached turns."""

    def __init__(self) -> None:
        self._load: Counter[str] = Counter()
        self._homes: dict[int, str] = {}

    def take(self, places: Mapping[str, int], messages: Sequence[Message], affinity: str) -> str:
        """Choose among working `places`, each with its capacity. Follow with `release`."""
        opening = next((m["content"] for m in messages if m["role"] == "user"), "")
        dialogue, case = hash((affinity, opening)), hash(affinity)
        place = self._homes.pop(dialogue, "") if affinity else ""
        if place not in places:
            near = self._homes.get(case)
            place = min(places, key=lambda p: (self._load[p] / places[p], p != near))
        self._homes[dialogue] = self._homes[case] = place
        while len(self._homes) > _REMEMBERED:
            del self._homes[next(iter(self._homes))]
        self._load[place] += 1
        return place

    def release(self, place: str) -> None:
        self._load[place] -= 1
