"""Writes Python's values as the command line would have them."""

import decimal
import itertools
import math
import numbers
import os
import reprlib
from collections.abc import Iterable, Mapping
from typing import Any, SupportsFloat, TypeAlias, TypeGuard

from warpline import _core
from warpline._catalogue import ALL_PARAMETERS, Command
from warpline._errors import InputError

# SupportsFloat is any number, NumPy's too. A string may carry a unit, as in "8K" or "50ms".
Number: TypeAlias = SupportsFloat | str
Text: TypeAlias = str | os.PathLike[str]
Settings: TypeAlias = Mapping[str, Any] | Iterable[str]
Change: TypeAlias = Text | Mapping[str, Any]
Value: TypeAlias = Number | Text | Iterable[Any] | None

# An endless generator must be an error, and not fill the memory.
LONGEST_LIST = 1_000_000
DEEPEST_NESTING = 8
# What pandas and NumPy have for a missing value, besides NaN.
MISSING_TYPES = frozenset(("NAType", "NaTType", "MaskedConstant"))


def refusal(key: str, value: object, wanted: str = "a number, a string or a path") -> InputError:
    is_brief = type(value).__module__ == "builtins"  # a DataFrame's repr would be a whole table
    shown = reprlib.repr(value) if is_brief else f"a value of type {type(value).__name__}"
    return InputError(f"{key} must be {wanted}, not {shown}", key)


def plain(value: Any) -> Any:
    """A single value as a bool, int, float or str; None for the default. Others are left alone."""
    if type(value) is str:
        return value
    if type(value).__name__ in MISSING_TYPES:
        return None
    if getattr(value, "ndim", None) == 0 and hasattr(value, "item"):  # NumPy's scalars
        value = value.item()
    if value is None or isinstance(value, bool | str):
        return value
    if isinstance(value, float):
        if math.isnan(value):
            return None
        return int(value) if value.is_integer() and abs(value) < 2**63 else float(value)
    if isinstance(value, numbers.Integral):
        return int(value)
    if isinstance(value, numbers.Real | decimal.Decimal):
        try:
            return plain(float(value))
        except (OverflowError, ValueError):  # such as a huge Fraction
            return value
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    return value


def is_list(value: object) -> TypeGuard[Iterable[Any]]:
    """Whether it holds several values, in an order."""
    return isinstance(value, Iterable) and not isinstance(
        value, str | bytes | bytearray | Mapping | set | frozenset
    )


def items_of(key: str, values: Iterable[Any]) -> list[Any]:
    items = [plain(item) for item in itertools.islice(values, LONGEST_LIST + 1)]
    if len(items) > LONGEST_LIST:
        raise InputError(f"{key}: a list may have at most {LONGEST_LIST} items", key)
    return items


def single_text(key: str, value: object) -> str:
    """`value` has been through plain()."""
    if isinstance(value, str):
        return value
    if isinstance(value, bool):
        return "true" if value else "false"
    if not isinstance(value, int | float):
        raise refusal(key, value)
    try:
        return repr(value)
    except ValueError:  # Python prints only a few thousand digits
        raise InputError(f"{key}: the number is too large", key) from None


def joined(key: str, separator: str, texts: list[str]) -> str:
    if not texts:
        raise InputError(f"{key}: the list is empty", key)
    return separator.join(texts)


def axis_text(key: str, value: object) -> str:
    """One value, or several as "a,b,c" or "FROM:TO:+STEP"."""
    if isinstance(value, range) and value and value.step > 0:
        first, last, step = (single_text(key, end) for end in (value[0], value[-1], value.step))
        return f"{first}:{last}:+{step}"
    if isinstance(value, set | frozenset):
        raise refusal(key, value, "a list, as a set has no order")
    if not is_list(value):
        return single_text(key, value)
    texts = [
        axis_text(key, item) if isinstance(item, range) else single_text(key, item)
        for item in items_of(key, value)
    ]
    return joined(key, ",", texts)


def list_text(key: str, value: object) -> str:
    """A parameter that is itself a list, as "a+b+c". A list of those is an axis: "a+b,c+d"."""
    if not is_list(value):
        return single_text(key, value)
    items = items_of(key, value)
    points = items if any(map(is_list, items)) else [items]
    texts = [
        joined(key, "+", [single_text(key, item) for item in items_of(key, point)])
        if is_list(point)
        else single_text(key, point)
        for point in points
    ]
    return ",".join(texts)


def setting_texts(settings: Mapping[Any, Any], prefix: str = "") -> list[str]:
    """KEY=VALUE for each entry. {"dram": {"size": ...}} stands for "dram.size", as in a file."""
    texts = []
    for name, given in settings.items():
        key, value = f"{prefix}{name}", plain(given)
        if isinstance(value, str):
            texts.append(f"{key}={value}")
        elif isinstance(value, Mapping) and key.count(".") < DEEPEST_NESTING:
            texts += setting_texts(value, key + ".")
        elif value is not None:
            try:
                texts.append(f"{key}={axis_text(key, value)}")
            except InputError as error:
                raise InputError(f"set: {error}", "set") from None
    return texts


def is_series(value: object) -> bool:
    return getattr(value, "ndim", None) == 1 and hasattr(value, "to_dict")


def settings_of(given: Any) -> list[str]:
    """KEY=VALUE for each change, from a dict, a pandas Series, or one or more such strings."""
    if type(given) is dict:
        return setting_texts(given)
    value = given.to_dict() if is_series(given) else plain(given)
    if value is None:
        return []
    if isinstance(value, Mapping):
        return setting_texts(value)
    items = items_of("set", value) if is_list(value) else [value]
    for item in items:
        if not isinstance(item, str):
            raise refusal("set", item, 'a dict, as in {"dram.bandwidth": "2x"}')
    return items


def changes_of(given: Any) -> list[str]:
    """The text of each --try, from a string, a path or a dict, or from a list of those."""
    value = plain(given)
    if value is None:
        return []
    texts = []
    for change in items_of("try", value) if is_list(value) else [value]:
        if isinstance(change, Mapping):
            texts.append(";".join(setting_texts(change)))
        elif isinstance(change, str):
            texts.append(change)
        else:
            raise refusal("try", change, 'a string or a dict, as in {"dram.bandwidth": "2x"}')
    return texts


def texts_of(command: Command, key: str, given: object) -> list[str]:
    """One text for each time that the flag would be given; an empty list for the default."""
    if key == "set":
        return settings_of(given)
    if key == "try":
        return changes_of(given)
    if key == "sizes" and isinstance(given, Mapping):
        return [";".join(setting_texts(given))]
    value = plain(given)
    if value is None:
        # The library refuses a misspelt keyword only if it sees it.
        return [] if key in (command.parameters or ALL_PARAMETERS) else [""]
    parameter = command.parameters.get(key) or ALL_PARAMETERS.get(key)
    if parameter and parameter.repeatable and is_list(value):
        texts = [single_text(key, item) for item in items_of(key, value)]
        # A glob that matches nothing must not make validate() score the built-in figures.
        if parameter.positional and not texts:
            raise InputError(f"{key}: the list is empty", key)
        return texts
    if parameter and parameter.type is _core.Type.list:
        return [list_text(key, value)]
    return [axis_text(key, value)]
