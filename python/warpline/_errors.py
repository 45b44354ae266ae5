"""warpline's exception and warning types."""


class InputError(ValueError):
    """Something that was given cannot be used. The message is the one that the command prints."""

    __module__ = "warpline"

    key: str | None
    """The parameter or file key at fault, such as "tp"; None if no single one is to blame."""

    def __init__(self, message: str, key: str | None = None) -> None:
        super().__init__(message)
        self.key = key


class InputWarning(UserWarning):
    """A warning about the input, which the command would print on standard error."""

    __module__ = "warpline"
