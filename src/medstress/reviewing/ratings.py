"""Ratings files, from the review page or the spreadsheet, and where they are kept."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from medstress.errors import InputError
from medstress.files.headers import header_key, label_key, listed, shown
from medstress.files.table import InputRow, InputTable, read_records
from medstress.files.toml import packaged_toml
from medstress.findings.phrasing import counted
from medstress.findings.review import UNSURE, Form, Item, Rating, RatingQuestion, name_key
from medstress.reviewing.items import PLACE
from medstress.store.folder import RATINGS_FILE
from medstress.store.journal import add_to_journal, read_journal

_SPELLINGS = {
    **dict.fromkeys(("y", "true", "1", "10"), "yes"),
    **dict.fromkeys(("n", "false", "0", "00"), "no"),
    **dict.fromkeys(("?", "u", "notsure", "maybe", "unclear", "dontknow"), UNSURE),
}
_BLANKS = ("", "na", "-", "notapplicable")

#: By the place part of an item's id: its ratings, one a rater.
Ratings = dict[str, list[Rating]]
#: From the id in a file, and any reply that stands beside it, to the item. Raises `InputError`.
Lookup = Callable[[str, str], Item]


@cache
def blank_form(name: str) -> Form:
    form = packaged_toml("reviewing/questions.toml")[name]
    questions = (
        RatingQuestion(**{**q, "choices": tuple(q.get("choices", ()))}) for q in form["questions"]
    )
    return Form(form["title"], " ".join(form["instructions"].split()), tuple(questions))


def stored_ratings(folder: Path) -> list[Rating]:
    return read_journal(folder / RATINGS_FILE, Rating)


def newest(ratings: Sequence[Rating]) -> Ratings:
    """A rater goes by the name last given, and the last rating of an item counts."""
    names = {rating.rater_id: rating.rater for rating in ratings if rating.rater_id}
    renamed = (replace(r, rater=names.get(r.rater_id, r.rater)) for r in ratings)
    last = {(r.item[:PLACE], name_key(r.rater)): r for r in renamed}
    by_item: Ratings = defaultdict(list)
    for key in sorted(last):
        by_item[key[0]].append(last[key])
    return dict(by_item)


def raters_of(ratings: Ratings) -> set[str]:
    return {name_key(rating.rater) for own in ratings.values() for rating in own}


def import_ratings(folder: Path, paths: Sequence[Path], form: Form, lookup: Lookup) -> list[str]:
    """Stores all of the files or, if any is faulty, none. Says what became of each rater's."""
    stored = stored_ratings(folder)
    known = newest(stored)
    ratings: list[Rating] = []
    source: dict[tuple[str, str], Path] = {}
    for path in dict.fromkeys(paths):
        own, nameless = _read(path, form, lookup)
        for rating in own:
            first = source.setdefault((name_key(rating.rater), rating.item[:PLACE]), path)
            if first != path:
                raise InputError(
                    f"{first} and {path} both hold ratings by {shown(rating.rater)}. Import only "
                    "the newer or, if they are two people's, give each its own `rater`."
                )
            if nameless and _replaces(rating, known):
                raise InputError(
                    f"{path} names no rater, and other ratings were imported from a file of that "
                    "name. Write the rater's name under `rater` or, to replace those ratings, "
                    f"write {shown(rating.rater)} there."
                )
        ratings += own
    fresh = [rating for rating in ratings if rating not in known.get(rating.item[:PLACE], ())]
    add_to_journal(folder / RATINGS_FILE, Rating, fresh)
    changed = Counter(rating.rater for rating in ratings if _replaces(rating, known))
    return [
        f"Imported {counted(count, 'rating')} by {shown(name)}"
        + (f", replacing {changed[name]:,} stored under that name." if changed[name] else ".")
        for name, count in Counter(rating.rater for rating in ratings).items()
    ]


def _replaces(rating: Rating, known: Ratings) -> bool:
    """Filling in what was left blank replaces nothing."""
    return any(
        name_key(old.rater) == name_key(rating.rater)
        and not (old.answers.items() <= rating.answers.items() and old.comment in rating.comment)
        for old in known.get(rating.item[:PLACE], ())
    )


def _read(path: Path, form: Form, lookup: Lookup) -> tuple[list[Rating], bool]:
    """The file's ratings, and whether its own name had to stand in for the rater's."""
    table = read_records(path, expect=["item", *(q.key for q in form.questions)])
    item_column = table.find("item", "item id", "id")
    columns = {q: column for q in form.questions if (column := table.find(q.key, q.text))}
    comment_column, reply_column = table.find("comment", "comments"), table.find("reply")
    if item_column is None or not (columns or comment_column):
        raise InputError(
            f"{path} is not a ratings file of this review. It needs the column `item` and at "
            f"least one of: {', '.join(q.key for q in form.questions)}."
        )
    rater_column, id_column = table.find("rater", "reviewer", "your name"), table.find("rater_id")
    named = {name_key(name): name for r in table if (name := r.text(rater_column))}
    if id_column and len({record.text(id_column) for record in table}) < len(named):
        raise InputError(f"{path} gives several raters one `rater_id`. Delete that column.")
    # People write their name once, or not at all.
    usual = path.stem if not named else next(iter(named.values())) if len(named) == 1 else None
    ratings: dict[tuple[str, str], Rating] = {}
    for record in table:
        comment = record.text(comment_column)
        if not comment and all(header_key(record.text(c)) in _BLANKS for c in columns.values()):
            continue
        try:
            item = lookup(record.text(item_column).lower(), record.text(reply_column))
        except InputError as error:
            raise table.error(record, str(error)) from None
        answers = {
            q.key: answer
            for q, column in columns.items()
            if (answer := _answer(table, record, column, q.choices or item.choices(q)))
        }
        rater = record.text(rater_column) or usual
        if rater is None:
            raise table.error(record, "the file has several raters, and this row names none.")
        rating = Rating(rater, item.id, answers, comment, record.text(id_column))
        if ratings.setdefault((name_key(rater), item.id[:PLACE]), rating) != rating:
            raise table.error(
                record, f"{shown(rater)} rated {item.id} twice, differently. Keep one."
            )
    if not ratings:
        raise InputError(f"{path} holds no ratings yet. Fill it in, and save it.")
    return list(ratings.values()), not named


def _answer(table: InputTable, record: InputRow, column: str, choices: Iterable[str]) -> str | None:
    text = record.text(column)
    key = header_key(text)
    # A product's own level, such as `1`, comes before any other meaning of the same word.
    exact = [choice for choice in choices if label_key(choice) == label_key(text)]
    if found := exact or [c for c in choices if header_key(c) == _SPELLINGS.get(key, key)]:
        return found[0]
    if key in _BLANKS:
        return None
    way = f"Write one of: {listed(choices)}." if choices else "It is not asked of this item."
    raise table.error(record, f"{shown(column)} is {shown(text)}. {way}")
