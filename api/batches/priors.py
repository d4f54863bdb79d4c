"""The `--priors` file, run once in each process.

If it were run for each input, its functions would be new objects, and the sampler would compile each time.
"""

from pathlib import Path

from bodyprior.files.prior_file import read_prior_file
from bodyprior.models.priors import Priors
from bodyprior.value_fingerprints import fingerprint_value

_priors_by_fingerprint: dict[str, Priors] = {}


def fingerprint_prior_file(path: Path) -> str:
    """Run the file, and digest its text, the text of its local imports, and the values of its priors."""
    priors, imported_paths = read_prior_file(path)
    fingerprint = fingerprint_value([priors, [source.read_bytes() for source in (path, *imported_paths)]])
    _priors_by_fingerprint.setdefault(fingerprint, priors)
    return fingerprint


def get_priors(path: Path, fingerprint: str) -> Priors:
    if fingerprint not in _priors_by_fingerprint:  # on a Dask worker
        _priors_by_fingerprint[fingerprint] = read_prior_file(path).priors
    return _priors_by_fingerprint[fingerprint]
