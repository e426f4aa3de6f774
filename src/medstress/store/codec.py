"""Cases, variants and replies as the JSON that the run file holds."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import asdict, fields, replace
from typing import Any

import orjson

from medstress.cases.case import Case
from medstress.edits.variant import Variant
from medstress.models.chat import Reply, ToolCall, whole

_CASE_FIELDS = tuple(f.name for f in fields(Case))
_REPLY_FIELDS = tuple(f.name for f in fields(Reply) if f.name not in ("stop", "raw"))
_VARIANT_FIELDS = tuple(f.name for f in fields(Variant) if f.name not in ("name", "case"))
_PLAIN_REPLY = Reply()
_PLAIN_VARIANT = Variant("", Case("", "", "care"))


def _plain(value: object) -> Any:
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, ToolCall):
        return asdict(value)
    raise TypeError(f"{type(value).__name__} cannot be stored as JSON")


def encode(value: object) -> str:
    try:
        return orjson.dumps(value, default=_plain, option=orjson.OPT_SORT_KEYS).decode()
    except orjson.JSONEncodeError:
        return whole(json.dumps(value, default=_plain, sort_keys=True, ensure_ascii=False))


def call_key(identity: str, body: str, sample: int, retest: int = 0) -> bytes:
    """The same only for the same model, the same body as sent, and the same sample."""
    text = f"{identity}\0{sample}\0{retest}\0{body}"
    return hashlib.sha256(text.encode("utf-8", "replace")).digest()[:16]


def encode_case(case: Case) -> str:
    return encode({name: getattr(case, name) for name in _CASE_FIELDS})


def decode_case(text: str) -> Case:
    values = orjson.loads(text)
    return Case(**{**values, "options": tuple(values["options"])})


def encode_variant(variant: Variant, original: Case) -> str:
    edit = _changed(_VARIANT_FIELDS, variant, _PLAIN_VARIANT)
    if variant.case is not original:
        edit["case"] = _changed(_CASE_FIELDS, variant.case, original)
    return encode(edit)


def _changed(names: tuple[str, ...], new: object, old: object) -> dict[str, Any]:
    return {name: value for name in names if (value := getattr(new, name)) != getattr(old, name)}


def decode_variant(name: str, text: str, original: Case) -> Variant:
    edit = orjson.loads(text)
    changes = edit.pop("case", {})
    if "options" in changes:
        changes["options"] = tuple(changes["options"])
    case = replace(original, **changes) if changes else original
    if "spans" in edit:
        edit["spans"] = tuple(map(tuple, edit["spans"]))
    return Variant(name, case, **edit)


def encode_reply(reply: Reply) -> str:
    return encode(_changed(_REPLY_FIELDS, reply, _PLAIN_REPLY))


def decode_reply(stop: Any, text: str) -> Reply:
    """Without `raw`, which no reading depends on."""
    values = orjson.loads(text)
    if "tool_calls" in values:
        values["tool_calls"] = tuple(ToolCall(**call) for call in values["tool_calls"])
    return Reply(stop=stop, **values)
