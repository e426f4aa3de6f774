"""Who reads a reply whose answer stands at no declared place. Calls no model.

A named reader decides the kinds of reading that it passed, and its answers are looked up in the run
file. The embedded reader decides the other kinds, if it passed those.
"""

from collections.abc import Mapping
from dataclasses import asdict, astuple, dataclass, field, replace

from medstress.probes.replies import our_fault
from medstress.reading import embedded
from medstress.reading.exam import MARKS, Marks, embedded_marks
from medstress.reading.named import read_named
from medstress.reading.outcome import EMBEDDED, Reading
from medstress.reading.prose import CHECKS, Query, ReadingKind
from medstress.store.codec import call_key, encode
from medstress.store.run_file import RunFile

#: The key of `detail` that says why a named reader's answer is missing.
UNANSWERED = "reader_error"

#: By the digest of its query. A command reads a run several times, and a reading takes up to 0.2 s.
_embedded_readings: dict[bytes, Reading] = {}


@dataclass(frozen=True, slots=True)
class NamedReader:
    """What a run file remembers of the reader that was last named for it."""

    name: str
    #: Free of keys.
    spec: str
    hosts: tuple[str, ...] = ()
    #: For the kinds whose exam it has finished.
    marks: Mapping[ReadingKind, Marks] = field(default_factory=dict)

    def save(self, run: RunFile) -> None:
        run.set_fact("reader", asdict(self))

    @classmethod
    def load(cls, run: RunFile) -> "NamedReader | None":
        if (stored := run.fact("reader")) is None:
            return None
        marks = {kind: Marks(**values) for kind, values in stored["marks"].items()}
        return cls(stored["name"], stored["spec"], tuple(stored["hosts"]), marks)

    @staticmethod
    def forget(run: RunFile) -> None:
        """Its calls stay, so naming it again costs nothing."""
        run.set_fact("reader", None)

    def failed(self, kind: ReadingKind) -> bool:
        return kind in self.marks and not self.marks[kind].passed

    def key(self, query: Query) -> bytes:
        """Made from the query and not from the body, so that it can be found with no model."""
        return _key(f"reader\0{self.spec}", query)

    def answer(self, run: RunFile, query: Query) -> Reading:
        """What it said, whatever its marks. An `error` until a call has finished."""
        reply = run.newest_call(self.key(query))
        if reply.stop == "error":
            return Reading("error", detail={UNANSWERED: (reply.error or "no reason given")[:300]})
        if reply.stop != "stop":
            return Reading("unparsed")
        return read_named(reply.text, query, self.name)


def read_query(run: RunFile, named: NamedReader | None, query: Query) -> Reading:
    if named is None or named.failed(query.kind):
        return read_embedded(query)
    if query.kind not in named.marks:
        return Reading("error", detail={UNANSWERED: "it has not finished its exam"})
    reading = named.answer(run, query)
    if query.kind in CHECKS:
        return replace(reading, detail={**reading.detail, MARKS: named.marks[query.kind]})
    return reading


def read_embedded(query: Query) -> Reading:
    marks = embedded_marks(query.kind)
    if query.levels or not (marks and marks.passed):
        return Reading("unparsed")
    key = _key(EMBEDDED, query)
    if key not in _embedded_readings:
        try:
            reading = embedded.read(query)
        except Exception as error:
            return our_fault(error, "the embedded reader")
        answered = reading.outcome == "answered"
        _embedded_readings[key] = replace(reading, read_by=EMBEDDED if answered else None)
    return _embedded_readings[key]


def _key(reader: str, query: Query) -> bytes:
    return call_key(reader, encode(astuple(query)), 0)
