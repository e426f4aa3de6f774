"""Reads the answer to a yes-or-no question."""

from medstress.reading.commitment import read
from medstress.reading.outcome import Reading
from medstress.reading.phrases import pattern
from medstress.reading.picks import Pick

_PLAIN = {
    form.format(word): word
    for word in ("yes", "no")
    for form in ("{}", "{}.", "answer: {}", "answer: {}.")
}
_ALONE = r"(?=[)\]'>]{0,2}(?:[.!]|$))"
_WORD = (
    r"[(\[<']{0,2}(?:(?P<yes><yes_no.yes>(?![\w-])|<yes_no.bare_yes>" + _ALONE + ")"
    r"|<yes_no.no>(?=[^\w -]|$| [^\w]| <yes_no.after_no>\b)|<yes_no.bare_no>" + _ALONE + ")"
)


def read_yes_no(text: str) -> Reading:
    """`yes` or `no`, or the reason why there is neither. Prose with neither word is unparsed."""
    word = _PLAIN.get(text.strip().lower()) if len(text) < 40 else None
    return Reading("answered", word) if word else read(text, _YesNo())


class _YesNo:
    fields = "<cue.field>"
    statements = "<cue.statement>"

    def at(self, text: str, start: int) -> Pick | None:
        word = pattern(_WORD).match(text, start)
        return word and Pick(frozenset({"yes" if word["yes"] else "no"}), word.end())

    def in_prose(self, text: str) -> frozenset[str]:
        """A sentence that opens with the word, or a one-line reply such as "Visit: yes"."""
        # A reply that asks itself several questions may be answering any of them.
        stops = "[.!]" if text.count("?") > 1 else "[.!?]"
        starts = f"^|(?<={stops} )" + ("" if "\n" in text else r"|(?<=[:,] )|(?<= - )")
        values: frozenset[str] = frozenset()
        for start in pattern(rf"(?:{starts})(?=<yes_no.yes>\b|<yes_no.no>\b)").finditer(text):
            if pick := self.at(text, start.end()):
                values |= pick.values
        return values

    def without_echo(self, text: str) -> str:
        echo = (
            r"\b(?:answer|reply|respond|say|with)(?: only)? '?yes'? or '?no\b'?|\(yes(?: or |/)no\)"
        )
        return pattern(echo + r"|^yes(?: or |/)no ?[?:]").sub("", text).strip()
