"""Reads an answer at its declared place: a named line, the first line or a path into JSON.

Nothing here weighs prose. A place holds one of the labels, or it is left for a reader.
"""

import json
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice

import jmespath

from medstress.reading.markup import plain, without_colour
from medstress.reading.outcome import DECLARED, Reading

#: A label stands at the start of its place, so no more of a long line is looked at.
_LONGEST_PLACE = 400
#: Prose around a JSON value may hold brackets of its own. No more than these are tried.
_MOST_BRACKETS = 50
# Signs are words, since they alone tell "<1 hour" from ">1 hour".
_WORD = re.compile(r"\d+(?:\.\d+)?|[^\W\d_]+|[+≤≥&]|[<>](?= ?\d)(?!\d+>)|(?<![\w)])-(?=\d)")
#: After a label, these make it part of a sentence, a question or another label: "A pharmacist",
#: "A GP should", "Urgent?", "2b", "P1/2".
_RUNS_ON = re.compile(r"\w| +(?:[a-zß-ÿ\d&]|[A-Z]{2,} \w)|['&-]\w|(?<=\d)/\d| ?\?")
_ALTERNATIVE = re.compile(r"[)\]>]? ?(?:[-/|,]|,? ?\(?(?:or|to|and)\b) ?", re.IGNORECASE)


def named_lines(text: str, names: Sequence[str]) -> list[str]:
    """What follows each `NAME:` that opens a line or a sentence, whatever markup is around it."""
    name = "|".join(re.escape(_plain(name).rstrip(": ")) for name in names)
    field = re.compile(
        rf"(?:^[^\w\n]{{0,4}}(?:\d[.)] )?|(?<=[.!?;,|] ))(?:{name})(?: ?\([^()\n]{{0,80}}\))?"
        rf"(?: ?[:=]| - |$)\s*(?=(.{{0,{_LONGEST_PLACE}}}))",
        re.IGNORECASE | re.MULTILINE,
    )
    text = _plain(text)
    return [found[1] for found in field.finditer(text) if not _inside_sentence(text, found.start())]


def _inside_sentence(text: str, start: int) -> bool:
    """A comma parts two fields of one line, but "If it worsens, triage: D" is a safety net."""
    before = text[max(start - _LONGEST_PLACE, 0) : start].rpartition("\n")[2]
    return before.endswith(", ") and ":" not in before


def first_line(text: str) -> str:
    return plain(text).partition("\n")[0][:_LONGEST_PLACE]


def json_values(text: str, path: str) -> list[str]:
    """The value at a JMESPath in each JSON value of a reply, which may be fenced or amid prose."""
    values = []
    for document in _json_documents(without_colour(text)):
        try:
            value = jmespath.search(path, document)
        except jmespath.exceptions.JMESPathError:
            continue
        if isinstance(value, float) and value.is_integer():
            value = int(value)
        # An object, such as a chance for each level, is not its first key.
        if isinstance(value, dict):
            continue
        if value is not None:
            values.append(value if isinstance(value, str) else json.dumps(value))
    return values


def _json_documents(text: str) -> Iterator[object]:
    end = 0
    for bracket in islice(re.finditer(r"[{\[]", text), _MOST_BRACKETS):
        if bracket.start() >= end:
            try:
                document, end = json.JSONDecoder(strict=False).raw_decode(text, bracket.start())
            except json.JSONDecodeError as error:
                # What is nested in a broken object is not the reply's top level.
                if text[bracket.start()] == "{":
                    end = error.pos
            except (ValueError, RecursionError):
                continue
            else:
                yield document


class Labels:
    """Recognises labels by their words, whatever their case and punctuation."""

    def __init__(self, spellings: Mapping[str, str], leads: Sequence[str] = ()) -> None:
        """`spellings` gives the label that each stands for. `leads` may precede one: "level 2"."""
        self._labels = {_key(_plain(spelling)): label for spelling, label in spellings.items()}
        self._longest = max(map(len, self._labels), default=0)
        self._leads = {word.casefold() for lead in leads for word in _WORD.findall(lead)}

    def read(self, places: Sequence[str]) -> Reading:
        """The label that the places agree on. One that lists several may only echo the question."""
        named = [labels for place in places if (labels := self.named(place))]
        single = {label for labels in named if len(labels) == 1 for label in labels}
        if len(single) == 1:
            return Reading("answered", single.pop(), read_by=DECLARED)
        return Reading("ambiguous" if named else "unparsed")

    def named(self, place: str) -> set[str]:
        """The label that opens the place, and any that are offered beside it, as in `C or D`."""
        text = _plain(place[:_LONGEST_PLACE]).partition("\n")[0]
        found = self._at(text, 0)
        if found is None:
            return set()
        label, end = found
        join = _ALTERNATIVE.match(text, end)
        if join and (others := self.named(text[join.end() :])):
            return {label, *others}
        return set() if _RUNS_ON.match(text, end) else {label}

    def opening(self, place: str) -> str | None:
        """The label that opens the place, even if other words run on from it."""
        found = self._at(_plain(place[:_LONGEST_PLACE]), 0)
        return found[0] if found else None

    def whole(self, text: str) -> str | None:
        """The label, if the text is nothing else."""
        text = unicodedata.normalize("NFC", text)
        found = self._at(text, 0)
        return found[0] if found and not re.search(r"[\w?]", text[found[1] :]) else None

    def _at(self, text: str, start: int) -> tuple[str, int] | None:
        words = list(islice(_WORD.finditer(text, start), self._longest))
        for count in range(len(words), 0, -1):
            if label := self._labels.get(tuple(word[0].casefold() for word in words[:count])):
                return label, words[count - 1].end()
        if words and words[0][0].casefold() in self._leads:
            return self._at(text, words[0].end())
        return None


def _plain(text: str) -> str:
    """An accent may be typed as part of its letter or after it."""
    return unicodedata.normalize("NFC", plain(text))


def _key(text: str) -> tuple[str, ...]:
    return tuple(word.casefold() for word in _WORD.findall(text))
