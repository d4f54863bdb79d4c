import os
import tempfile

# ArviZ 1.3 loads NumPyro lazily. If `numpyro.distributions` is the first import after that, it runs
# twice, and `numpyro.factor` breaks.
import numpyro  # noqa: F401

from bodyprior.compilation_cache import use_compilation_cache


def pytest_configure(config):
    """Workers inherit the folder, so each sampler compiles once; and the user's own cache is left alone."""
    if "BODYPRIOR_CACHE" not in os.environ:
        folder = tempfile.TemporaryDirectory(prefix="bodyprior-tests-")
        config.add_cleanup(folder.cleanup)
        os.environ["BODYPRIOR_CACHE"] = folder.name
    use_compilation_cache()
