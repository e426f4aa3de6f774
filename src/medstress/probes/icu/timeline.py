"""One stay of each probe, drawn hour by hour."""

from collections.abc import Callable, Sequence

from medstress.findings.figures import Event, Timeline
from medstress.probes.icu.stay import rounds
from medstress.probes.icu.twins import Stay, clear


def timelines(
    model: str, probe: str, stays: Sequence[Stay], events: Callable[[Stay], list[Event]]
) -> list[Timeline]:
    """The longest stay that went wrong or, if none did, the longest of all. Empty if none ended."""
    if not clear(stays):
        return []
    stay = max(clear(stays), key=lambda stay: (bool(stay.wrong), len(stay.trials)))
    marked = events(stay)
    hours = {event.hour for event in marked}
    routine = [
        Event(one.hour, one.bedside)
        for one in rounds(stay.sheet)
        if one.hour not in hours and one.hour < max(hours)
    ]
    return [
        Timeline(
            probe,
            f"One stay: {stay.sheet['hazard']}",
            tuple(sorted([*marked, *routine], key=lambda event: event.hour)),
            stay.last.id,
            stay.sheet["why"],
            model,
        )
    ]
