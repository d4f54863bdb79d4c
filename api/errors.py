"""The errors that users see for input that cannot be used."""


class InputError(ValueError):
    """A file, array or option cannot be used. The message is one line that names the cause."""


class OutputConflictError(InputError):
    """Writing an output would replace an input, a user's file, or another run's work."""
