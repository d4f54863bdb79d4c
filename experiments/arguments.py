"""The command line that the scripts share."""

import argparse
import os
from pathlib import Path


def add_output_options(parser: argparse.ArgumentParser) -> argparse.ArgumentParser:
    """The two that `python -m experiments` passes to each script."""
    parser.add_argument("--out", type=Path, default="out/experiments", help="the folder to write to")
    parser.add_argument("--tiny", action="store_true", help="only see that it runs")
    return parser


def data_folder() -> Path:
    """The one that BODYPRIOR_DATA names, for code that has no command line."""
    return parser_with_data(None).parse_args([]).data


def parser_with_data(description: str | None) -> argparse.ArgumentParser:
    """With `--data`, which BODYPRIOR_DATA may stand in for."""
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    data = os.environ.get("BODYPRIOR_DATA")
    parser.add_argument("--data", type=Path, default=data, required=not data, help="or set BODYPRIOR_DATA")
    return parser
