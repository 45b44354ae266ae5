"""Cases that are held in Python, and sent where a command would read a file of them."""

import json
import re
from collections.abc import Iterable, Mapping
from typing import Any, Protocol, TypeAlias

from warpline._catalogue import ALL_PARAMETERS, RESERVED
from warpline._errors import InputError
from warpline._values import (
    DEEPEST_NESTING,
    Text,
    is_list,
    is_series,
    items_of,
    plain,
    refusal,
    settings_of,
    single_text,
)

Row: TypeAlias = Mapping[Any, Any]

NOT_TEXT = re.compile("[\0\ud800-\udfff]")


class DataFrame(Protocol):
    """What is used of pandas.DataFrame, which need not be installed."""

    @property
    def columns(self) -> Any: ...

    @property
    def to_dict(self) -> Any: ...


Cases: TypeAlias = Text | Row | Iterable[Row] | DataFrame


def listed(value: Any) -> Any:
    """Makes a list of a DataFrame, one case or a generator. Other values are left alone."""
    if hasattr(value, "columns") and hasattr(value, "to_dict"):
        return value.to_dict("records")
    if is_series(value) and "op" in value:  # one row of a DataFrame, and not a column of paths
        return [value.to_dict()]
    if isinstance(value, Mapping):
        return [value]
    if isinstance(value, list) or not is_list(plain(value)):
        return value
    return items_of("cases", value)


def is_parameter(key: str) -> bool:
    return key in ALL_PARAMETERS or key == "op"


def json_value(key: str, given: object, depth: int = 0) -> object:
    value = plain(given)
    if isinstance(value, str) and NOT_TEXT.search(value):
        if is_parameter(key):
            raise InputError(f"{key}: {value!r} is not valid text", key)
        return ascii(value)
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, int | float):
        text = single_text(key, value)
        # JSON has no infinity, and its readers round a whole number that 64 bits cannot hold.
        return value if abs(value) < 2**63 else text
    if depth < DEEPEST_NESTING:
        if isinstance(value, Mapping):
            return {str(name): json_value(key, item, depth + 1) for name, item in value.items()}
        if is_list(value):
            return [json_value(key, item, depth + 1) for item in items_of(key, value)]
    if is_parameter(key):
        raise refusal(key, value)
    return str(value)


def json_object(case: object) -> dict[str, object]:
    if not isinstance(case, Mapping):
        raise InputError(f"a case must be a dict, not {type(case).__name__}")
    members: dict[str, object] = {}
    for name, value in case.items():
        key = RESERVED.get(name) or str(name)
        if key == "set":
            pairs = (text.partition("=") for text in settings_of(value))
            members[key] = {setting: json_value(key, text) for setting, _, text in pairs}
        else:
            members[key] = json_value(key, value)
    return members


def json_lines(cases: list[Any]) -> bytes:
    if not cases:
        return b"op,hw\n"  # no lines at all would be an empty file, which is an error
    lines = []
    for number, case in enumerate(cases, start=1):
        try:
            lines.append(json.dumps(json_object(case)) + "\n")
        except InputError as error:
            raise InputError(f"case {number}: {error}", error.key) from None
    return "".join(lines).encode()


def restore_own_values(rows: list[dict[str, Any]], cases: list[Row]) -> None:
    """Restores the caller's values in non-parameter columns, which the library returns as text."""
    for row, case in zip(rows, cases, strict=True):
        for key, value in case.items():
            column = str(key)
            if f"input_{column}" in row and f"input_{column}" not in case:
                column = f"input_{column}"  # renamed, since a result column has its name
            cell = row.get(column)
            # A column may also be named like a parameter of some other operation.
            if isinstance(cell, str) and (not is_parameter(column) or cell == str(value)):
                row[column] = value
