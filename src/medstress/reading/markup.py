"""Takes markdown, LaTeX, JSON, tags and colour codes off a reply, leaving lines of plain words."""

import json
import re

from medstress.reading.phrases import pattern

_CHARACTERS = str.maketrans(
    {
        **dict.fromkeys("‘’ʼ", "'"),
        **dict.fromkeys("“”„«»", '"'),
        **dict.fromkeys("‐‑−", "-"),
        **dict.fromkeys("–—", " - "),
        **dict.fromkeys("\t\u00a0\u2009\u202f\u3000", " "),
        **dict.fromkeys("\r\u2028\u2029", "\n"),
        **dict.fromkeys("*`$\u200b\u200c\u200d\ufeff\ufe0f"),
        **{chr(code): chr(code - 0xFEE0) for code in range(0xFF01, 0xFF5F)},
        "。": ". ",
        "【": "(",
        "】": ")",
    }
)
_COLOUR = re.compile(r"\x1b\[[0-?]{0,40}[ -/]{0,4}[@-~]|\x1b\(B")
_JSON_KEY = re.compile(r"""[{,]?\s{0,20}(["'])([A-Za-z][\w -]{0,40})\1 {0,3}:\s{0,20}""")
_JSON_ESCAPE = re.compile(r'\\(?:n(?!eq\b)|"|u([0-9a-fA-F]{4}))')
_BOX = re.compile(r"(?:\\{1,2}b|\x08)oxed ?\{|\\fbox ?\{|<\|begin_of_box\|>")
_LATEX = re.compile(r"\\{1,2}(?:(?:text|math)[a-z]{0,4}|boldsymbol|left|right|quad|[()\[\],;! ])")
_ANSWER_TAG = re.compile(r"<((?:final[_ ]?)?answer|urgency|choice)>", re.IGNORECASE)
_BREAK_TAG = re.compile(r"<br ?/?>|</(?:p|li|div|h\d|\w{0,6}answer|urgency|choice)>", re.IGNORECASE)
_TAG = re.compile(
    r"</?(?:b|i|u|p|s|em|ul|ol|li|h\d|div|span|strong|code|mark|response|output|eos|end_of_turn)>"
    r"|<\|\w{1,30}\|>"
)
_FENCE = re.compile(r"```[a-z]{0,10}(?=\n)")
_STRUCK = re.compile(r"~~[^~\n]{1,200}~~")
_UNDERSCORES = re.compile(r"_+")
_SPACES = re.compile(r" {2,}")
_LINE_MARKS = "#>•·-+| "


def plain(text: str) -> str:
    """The same words with no markup and no blank lines. A JSON field becomes `key: value`."""
    text = without_colour(text)
    if "```" in text:
        text = _FENCE.sub("", text)
    if "~~" in text:
        text = _STRUCK.sub("", text)
    text = text.translate(_CHARACTERS)
    if "{" in text or '":' in text:
        text = _JSON_ESCAPE.sub(_unescape, _JSON_KEY.sub(_field, text))
    if text[:5].lower() == "ans. ":
        text = f"Answer:{text[4:]}"
    text = _BOX.sub(" Answer: ", text)
    if "\\" in text:
        text = _LATEX.sub(" ", text)
    if "<" in text:
        text = _TAG.sub("", _BREAK_TAG.sub("\n", _ANSWER_TAG.sub(r"\n\1: ", text)))
    text = text.replace("{", "").replace("}", "").replace('"', "")
    text = _SPACES.sub(" ", _UNDERSCORES.sub(" ", text))
    return "\n".join(filter(None, map(_bare_line, text.split("\n"))))


def without_colour(text: str) -> str:
    """Without the ANSI escapes that a program writes for a terminal."""
    return _COLOUR.sub("", text) if "\x1b" in text else text


def top_level(text: str, fields: str) -> str:
    """Where a JSON reply has the answer at its top level, drop what is nested beside it."""
    body = without_colour(text).removeprefix("```json").strip("`\n ")
    if not body.startswith("{") or "{" not in body[1:]:
        return text
    try:
        record = json.loads(body)
    except (ValueError, RecursionError):
        return text
    flat = {key: value for key, value in record.items() if isinstance(value, str)}
    answered = any(pattern(f"(?:{fields})$").search(key.replace("_", " ")) for key in flat)
    return json.dumps(flat, ensure_ascii=False) if answered else text


def _field(match: re.Match[str]) -> str:
    return "\n" + re.sub(r"(?<=[a-z])(?=[A-Z])", " ", match[2]) + ": "


def _unescape(match: re.Match[str]) -> str:
    if match[1]:
        return chr(int(match[1], 16)).translate(_CHARACTERS)
    return "\n" if match[0] == "\\n" else ""


def _bare_line(line: str) -> str:
    line = line.strip()
    if line[:1] in "-+>" and line[1:2].isdigit():  # A sign, not a bullet.
        return line
    if line.startswith("|"):
        line = line.strip("| ").replace(" | ", ": ")
    return line.lstrip(_LINE_MARKS)
