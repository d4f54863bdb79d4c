"""Printing, and turning errors in the user's input into one line and an exit status."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

import typer

from bodyprior.errors import InputError


def print_message(message: str, to_stderr: bool = False) -> None:
    """Bytes of a file name that are not UTF-8 are printed as replacement characters."""
    typer.echo(typer.format_filename(message), err=to_stderr)


@contextmanager
def report_errors() -> Iterator[None]:
    """Wrap a command's body: invalid input and failed reads or writes end it without a traceback."""
    try:
        yield
    except (InputError, OSError) as error:
        _exit_with_message(str(error), 1)
    except MemoryError:
        _exit_with_message("out of memory: use a smaller image, or fewer --samples or --workers", 1)
    except KeyboardInterrupt:
        _exit_with_message("interrupted: run the same command to resume", 130)


def _exit_with_message(message: str, exit_status: int) -> NoReturn:
    print_message(f"bodyprior: {' '.join(message.splitlines())}", to_stderr=True)
    raise typer.Exit(exit_status) from None
