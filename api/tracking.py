"""`track` and `track_live`: a body through video."""

import os
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import asdict, replace
from typing import Any

from numpy.typing import ArrayLike

from bodyprior.cues.extra import ExtraCues
from bodyprior.cues.network.pretrained import Folder
from bodyprior.errors import InputError
from bodyprior.files.images import ImageSource
from bodyprior.files.trained_prior import ParameterSource, resolve_parameters
from bodyprior.files.video import BrokenVideoError, VideoSource, is_still
from bodyprior.following import Follower
from bodyprior.footage import Footage
from bodyprior.inference.compiling import use_jax_settings
from bodyprior.model_choice import legs_in_view
from bodyprior.models.priors import Priors
from bodyprior.models.shape.model import shape_model
from bodyprior.models.upper_body.model import upper_body
from bodyprior.prior_errors import validate_prior_functions
from bodyprior.recording import Recording
from bodyprior.stored_recording import StoredRecording
from bodyprior.track_options import USUAL_DRAWS, USUAL_SAMPLES, Keypoints, Settings, usual_moves
from bodyprior.track_output import TrackOutput
from bodyprior.track_result import TrackResult
from bodyprior.tracked_frame import TrackedFrame
from bodyprior.upper_body_follower import UpperBodyFollower
from bodyprior.whole_body_follower import WholeBodyFollower
from bodyprior.whole_body_watcher import Watcher


@use_jax_settings()
def track(
    source: VideoSource,
    *,
    model: str | None = None,
    background: ImageSource | None = None,
    keypoints: Keypoints | None = None,
    box: ArrayLike | None = None,
    cues: str | None = None,
    priors: Priors | None = None,
    extra_cues: ExtraCues | None = None,
    seed: int = 0,
    program: Callable[..., Any] | None = None,
    parameters: ParameterSource | None = None,
    samples: int | None = None,
    effort: float = 1.0,
    draws: int | None = None,
    carry: bool = True,
    moves: int | None = None,
    smooth: bool = True,
    fps: float | None = None,
    start: float | None = None,
    end: float | None = None,
    backbone: Folder = None,
    out: str | os.PathLike[str] | None = None,
    resume: bool = False,
    overwrite: bool = False,
    on_frame: Callable[[], object] = lambda: None,
) -> TrackResult:
    """Follow one person, and return the posterior of every frame.

    Args:
        source: A video, a folder of frames, one image, or an iterable of RGB arrays.
        model: "whole" for the whole body in the image plane, "upper" for head, torso and arms in 3D, or None
            to choose by whether the legs are in view. The result's `model` says which it was.
        background: The scene with nobody in it, for the whole body with the paper's cues. By default it is
            estimated from the video.
        keypoints: Another detector's output: a file, a (frame, 17, 3) array of x, y, score, or an
            iterator of each frame's array. Score 0 means not detected.
        box: x, y, width, height around the person in the first frame.
        cues: None for the learned cue, or "paper" for face, skin and edges, either with any `keypoints`;
            "keypoints" for those alone.
        priors: By site name, a NumPyro distribution, or a function from the earlier sites to one.
        extra_cues: By name, a pair of functions `prepare(image)` and `log_ratio(prepared, body)`.
        seed: The same seed gives the same result.
        program: A changed NumPyro program for that `model`, which calls ours with its arguments.
        parameters: A trained prior for the whole body, or its path.
        samples: Samples per frame, over all four chains: by default 1,024, or 128 for the whole body.
        effort: Multiplies the whole body's MCMC moves. `carry` and `moves` are the upper body's.
        draws: Draws kept per frame, over all four chains: by default 200, but with `out` only as many
            as keep an hour under 2 GB.
        carry: Whether to propose from the previous frame's posterior as well as from the image.
        moves: MCMC moves per frame: by default 20, or with the paper's cues 2, and 10 for a still.
            `carry=False, moves=0` is the paper's own algorithm.
        smooth: Whether a draw is one trajectory given all frames. If not, frames are only filtered.
        fps: Overrides a file's clock. Sources without one are taken as 30 frames a second.
        start: The time of the first frame to track, in seconds on that clock.
        end: The time before which to stop.
        backbone: A folder with the learned cue's backbone, in place of the download.
        out: A netCDF file to write the posterior to as it is made, so that memory does not grow with the
            video's length. The result then reads from that file.
        resume: Whether to continue an interrupted call with this `out`, or return its finished result.
            If an input's content or another argument differs from that call's, it raises `InputError`.
        overwrite: Whether to replace another call's result, or its unfinished work, at `out`. An input, or
            a file that bodyprior did not write, is never replaced.
        on_frame: Called after each frame, as for a progress bar.

    Raises:
        InputError: The source or an option cannot be used. If a video breaks midway, the error's
            `result` holds the frames before the break.
        BackboneError: The learned cue's backbone cannot be had. It is an `OSError`.
    """
    if model not in (None, *USUAL_SAMPLES):
        raise InputError(f"model is {model!r}: choose 'whole' or 'upper', or leave it out")
    if model is None and program is not None:
        raise InputError("say with model='whole' or 'upper' which of the two the program changes")
    implied = {
        "upper": moves is not None or not carry,
        "whole": not (background is None and parameters is None and effort == 1),
    }
    if len(asked := {name for name in implied if implied[name] or name == model}) > 1:
        raise InputError(
            "carry and moves are for the upper body; background, parameters and effort for the whole"
        )
    moves = usual_moves(cues, is_still(source)) if moves is None else moves
    usual = USUAL_SAMPLES["upper"] if samples is None else samples
    settings = Settings(
        cues, usual, USUAL_DRAWS if draws is None else draws, carry, moves, seed, smooth, effort
    )
    if program is not None and not callable(program):
        raise InputError(f"program is {program!r}: give a NumPyro program, or leave it out")
    parameters = resolve_parameters(parameters)
    footage = Footage(source, keypoints, box, cues, fps, start, end, background)
    clock = {"fps": fps, "start": start, "end": end}
    clock = {name: None if value is None else float(value) for name, value in clock.items()}
    output = None
    if out is not None:
        inputs = {"source": source, "keypoints": keypoints, "background": background}
        options = asdict(settings) | clock | {"samples": samples, "draws": draws, "model": model}
        options |= {"box": footage.box, "priors": priors or {}, "extra_cues": extra_cues or {}}
        options |= {"program": program, "parameters": parameters}
        output = TrackOutput(out, inputs, options, resume, overwrite)
    with output.lock() if output else nullcontext():
        if output and (finished_result := output.load_finished_result(footage.frames())):
            return finished_result
        follower: Follower
        is_whole_body = asked == {"whole"} or (not asked and legs_in_view(footage, cues, backbone))
        validate_prior_functions(shape_model if is_whole_body else upper_body, priors)
        if is_whole_body:
            settings = replace(settings, samples=samples or USUAL_SAMPLES["whole"])
            follower = WholeBodyFollower(
                footage.size,
                Watcher(footage, cues, backbone),
                priors,
                parameters,
                program or shape_model,
                settings,
                extra_cues,
            )
        else:
            follower = UpperBodyFollower(
                footage.size, footage.box, priors, backbone, settings, extra_cues, program or upper_body
            )
        recorded = asdict(settings) | {"priors": sorted(priors or {})} | clock
        recorded |= {"extra_cues": sorted(extra_cues or {}), "keypoints": keypoints is not None}
        if output is None:
            recording = Recording(follower, footage.first, recorded)
        else:
            extent = footage.extent() if draws is None else None
            recording = StoredRecording(follower, footage.first, recorded, output, extent)
        return follow(footage, recording, on_frame)


def follow(footage: Footage, recording: Recording, on_frame: Callable[[], object]) -> TrackResult:
    """Show the follower every frame that the recording does not have yet."""
    for _ in recording.times:
        on_frame()
    try:
        for frame in recording.list_pending_frames(footage):
            recording.add(frame)
            on_frame()
    except BrokenVideoError as error:
        error.result = recording.finish(footage.collect_notes() | {"broken": str(error)})
        raise
    return recording.finish(footage.collect_notes())


@use_jax_settings()
def track_live(
    source: VideoSource,
    *,
    keypoints: Keypoints | None = None,
    box: ArrayLike | None = None,
    cues: str | None = None,
    priors: Priors | None = None,
    extra_cues: ExtraCues | None = None,
    seed: int = 0,
    samples: int = 1024,
    draws: int = USUAL_DRAWS,
    carry: bool = True,
    moves: int | None = None,
    fps: float | None = None,
    backbone: Folder = None,
) -> Iterator[TrackedFrame]:
    """Like `track` for the upper body, but yields each frame's filtered result before it reads the next."""
    moves = usual_moves(cues, is_still(source)) if moves is None else moves
    settings = Settings(cues, samples, draws, carry, moves, seed, smooth=False)
    validate_prior_functions(upper_body, priors)
    footage = Footage(source, keypoints, box, cues, fps)
    follower = UpperBodyFollower(footage.size, footage.box, priors, backbone, settings, extra_cues)
    return map(follower.filtered, footage.frames())
