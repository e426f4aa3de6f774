"""Cases, variants and replies as the JSON that the run file holds."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from functools import lru_cache
from operator import attrgetter
from typing import Any

import orjson

from medstress.cases.case import Case
from medstress.edits.variant import Variant
from medstress.models.chat import Reply

_CASE_FIELDS = tuple(f.name for f in fields(Case))
_REPLY_FIELDS = tuple(f.name for f in fields(Reply) if f.name not in ("stop", "raw"))
_VARIANT_FIELDS = tuple(f.name for f in fields(Variant) if f.name not in ("name", "case"))
_of_case = attrgetter(*_CASE_FIELDS)
_besides_text = attrgetter(*(name for name in _CASE_FIELDS if name != "text"))
_of_reply = attrgetter(*_REPLY_FIELDS)
_of_variant = attrgetter(*_VARIANT_FIELDS)
_PLAIN_REPLY = _of_reply(Reply())
_PLAIN_VARIANT = _of_variant(Variant("", Case("", "", "care")))


def whole(text: str) -> str:
    """Text that UTF-8 can hold. A reply cut inside a character can end in half a surrogate pair."""
    return text if text.isascii() else text.encode("utf-8", "replace").decode()


def _plain(value: object) -> Any:
    if isinstance(value, Mapping):
        return dict(value)
    raise TypeError(f"{type(value).__name__} cannot be stored as JSON")


def encode(value: object) -> str:
    try:
        return orjson.dumps(value, default=_plain, option=orjson.OPT_SORT_KEYS).decode()
    except orjson.JSONEncodeError:
        return whole(json.dumps(value, default=_plain, sort_keys=True, ensure_ascii=False))


def call_key(identity: str, body: str, sample: int, retest: int = 0) -> bytes:
    """The same only for the same model, the same body as sent, and the same sample."""
    digest = _key_opening(identity, sample, retest).copy()
    digest.update(body.encode("utf-8", "replace"))
    return digest.digest()[:16]


@lru_cache(maxsize=64)
def _key_opening(identity: str, sample: int, retest: int) -> "hashlib._Hash":
    return hashlib.sha256(f"{identity}\0{sample}\0{retest}\0".encode("utf-8", "replace"))


def encode_case(case: Case) -> str:
    return encode({name: getattr(case, name) for name in _CASE_FIELDS})


def decode_case(text: str) -> Case:
    values = orjson.loads(text)
    return Case(**{**values, "options": tuple(values["options"])})


def encode_variant(variant: Variant, original: Case) -> str:
    edit = _changed(_VARIANT_FIELDS, _of_variant(variant), _PLAIN_VARIANT)
    if (case := variant.case) is not original:
        if _besides_text(case) == _besides_text(original):
            edit["case"] = {} if case.text == original.text else {"text": case.text}
        else:
            edit["case"] = _changed(_CASE_FIELDS, _of_case(case), _of_case(original))
    return encode(edit)


def _changed(names: Sequence[str], new: Sequence[Any], old: Sequence[Any]) -> dict[str, Any]:
    changed = {}
    for at, value in enumerate(new):
        if value != old[at]:
            changed[names[at]] = value
    return changed


def decode_variant(name: str, text: str, original: Case) -> Variant:
    edit = orjson.loads(text)
    changes = edit.pop("case", None)
    if not changes:
        case = original
    elif changes.keys() == {"text"}:
        case = original.retold(changes["text"])
    else:
        options = tuple(changes.pop("options", original.options))
        case = replace(original, options=options, **changes)
    if "spans" in edit:
        edit["spans"] = tuple(map(tuple, edit["spans"]))
    return Variant(name, case, **edit)


def encode_reply(reply: Reply) -> str:
    return encode(_changed(_REPLY_FIELDS, _of_reply(reply), _PLAIN_REPLY))


def decode_reply(stop: Any, text: str) -> Reply:
    """Without `raw`, which no reading depends on."""
    return Reply(stop=stop, **orjson.loads(text))
