"""The commands and their parameters, as the library lists them."""

import keyword
from typing import NamedTuple

from warpline import _core


class Parameter(NamedTuple):
    name: str
    help: str
    type: _core.Type
    choices: list[str]
    positional: bool
    repeatable: bool


class Command(NamedTuple):
    name: str
    summary: str
    parameters: dict[str, Parameter]
    examples: list[str]

    def positionals(self) -> list[Parameter]:
        return [parameter for parameter in self.parameters.values() if parameter.positional]


COMMANDS = {
    name: Command(name, summary, {p[0]: Parameter._make(p) for p in parameters}, examples)
    for name, summary, parameters, examples in _core.commands()
}

# Every command's parameters. A study file names its own command, so a sweep of one may take any.
ALL_PARAMETERS = {
    name: parameter
    for command in reversed(COMMANDS.values())
    for name, parameter in command.parameters.items()
}

# The words that stand in front of another command's name.
PREFIXES = ("report", "search", "sweep")


def command_named(name: str) -> Command:
    """An unlisted name still gives a Command, so that the library can accept or refuse it."""
    spelling = " ".join(name.lower().replace("-", "_").split())
    if spelling in COMMANDS:
        return COMMANDS[spelling]
    prefix, _, rest = name.partition(" ")
    inner = COMMANDS.get(rest) if prefix in PREFIXES else None
    return Command(name, "", inner.parameters if inner else {}, [])


def python_name(name: str) -> str:
    """Makes "hw list" hw_list, and "pass", which Python reserves, pass_."""
    return name + "_" if keyword.iskeyword(name) else name.replace(" ", "_").replace("-", "_")


# From pass_ back to "pass".
RESERVED = {name + "_": name for name in keyword.kwlist if name in ALL_PARAMETERS}
