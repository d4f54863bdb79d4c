"""Find a person's body in a photo or video and return a posterior."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bodyprior.angles import angle_intervals as angle_intervals
    from bodyprior.angles import joint_angles as joint_angles
    from bodyprior.errors import InputError as InputError
    from bodyprior.exports import export as export
    from bodyprior.files.keypoint_file import KeypointFile as KeypointFile
    from bodyprior.files.trained_prior import load_prior as load_prior
    from bodyprior.fit_result import FitResult as FitResult
    from bodyprior.fitting import fit as fit
    from bodyprior.lengths import segment_lengths as segment_lengths
    from bodyprior.loading import load as load
    from bodyprior.report import write_report as write_report
    from bodyprior.track_result import TrackResult as TrackResult
    from bodyprior.tracked_frame import TrackedFrame as TrackedFrame
    from bodyprior.tracking import track as track
    from bodyprior.tracking import track_live as track_live
    from bodyprior.training.population import train as train

# Loaded on first use, so that `bodyprior --help` does not wait for JAX.
_HOMES = {
    "FitResult": "fit_result",
    "InputError": "errors",
    "KeypointFile": "files.keypoint_file",
    "TrackedFrame": "tracked_frame",
    "TrackResult": "track_result",
    "angle_intervals": "angles",
    "export": "exports",
    "fit": "fitting",
    "joint_angles": "angles",
    "load": "loading",
    "load_prior": "files.trained_prior",
    "segment_lengths": "lengths",
    "track": "tracking",
    "track_live": "tracking",
    "train": "training.population",
    "write_report": "report",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'bodyprior' has no attribute {name!r}")
    if name in ("fit", "track", "track_live"):
        import_module("bodyprior.compilation_cache").use_compilation_cache()
    return getattr(import_module(f"bodyprior.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
