"""The `bodyprior` command. Subcommands import the library when they run, which keeps `--help` quick."""

import typer

from bodyprior.cli.export import export
from bodyprior.cli.fit import fit
from bodyprior.cli.track import track
from bodyprior.cli.train import train

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
app.command()(fit)
app.command()(track)
app.command()(export)
app.command()(train)


@app.callback()
def main() -> None:
    """Find a person's body in a photo or video and return a posterior."""
