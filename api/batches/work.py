"""What each command does with one input. Options that are not used here are passed to `fit` or `track`."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import bodyprior
from bodyprior.batches.job import Job, Outcome, StartStage
from bodyprior.batches.priors import get_priors
from bodyprior.errors import InputError
from bodyprior.files.atomic import write_atomically
from bodyprior.files.images import read_image
from bodyprior.files.keypoint_file import KeypointFile
from bodyprior.files.netcdf import write_netcdf
from bodyprior.files.provenance import POSTERIOR_FILE, REPORT_FILE
from bodyprior.files.video import BrokenVideoError, TimedFrame, list_frames, measure, write_video
from bodyprior.fit_summary import as_json, as_text
from bodyprior.plots.fit_overlay import plot_overlay
from bodyprior.plots.track_angles import plot_angles
from bodyprior.plots.track_overlay import overlay_frames
from bodyprior.posterior import let_go
from bodyprior.result import Result
from bodyprior.track_result import TrackResult

_SUMMARY_FILE, _OVERLAY_IMAGE_FILE = "summary.json", "overlay.png"
_ANGLES_FILE, _OVERLAY_VIDEO_FILE = "angles.png", "overlay.mp4"
FIT_OUTPUTS = (POSTERIOR_FILE, _SUMMARY_FILE, _OVERLAY_IMAGE_FILE)
TRACK_OUTPUTS = (POSTERIOR_FILE, _ANGLES_FILE, _OVERLAY_VIDEO_FILE)
_OUTPUT_OPTIONS = ("formats", "height", "report")
_MODEL_DESCRIPTIONS = {"whole": "a whole body", "upper": "an upper body"}


def fit_image(job: Job, directory: Path, start_stage: StartStage) -> Outcome:
    arguments, pixels = _build_arguments(job), read_image(job.source)
    # A keypoint file is searched by the image's name.
    result = bodyprior.fit(job.source if arguments.get("keypoints") else pixels, **arguments)
    write_netcdf(result.datatree, directory / POSTERIOR_FILE)
    with write_atomically(directory / _SUMMARY_FILE) as temporary_path:
        temporary_path.write_text(json.dumps(as_json(result), indent=1, allow_nan=False) + "\n")
    with write_atomically(directory / _OVERLAY_IMAGE_FILE) as temporary_path:
        plot_overlay(result, pixels).savefig(temporary_path)
    _write_optional_outputs(result, job, directory)
    if not result.found:
        return Outcome("nobody", "Nobody found.")
    note = f"Found a person{f', and {len(result.others)} more' if len(result.others) else ''}."
    note += "" if result.converged else " The chains have not converged."
    return Outcome("done", note, "" if job.is_in_batch else as_text(result))


def track_video(job: Job, directory: Path, start_stage: StartStage) -> Outcome:
    arguments = _build_arguments(job)
    time_range = {name: arguments.get(name) for name in ("fps", "start", "end")}
    extent = measure(job.source, **time_range)
    on_frame = start_stage("Tracking", extent.frames if extent else None)
    try:
        result = bodyprior.track(
            job.source,
            out=directory / POSTERIOR_FILE,
            resume=True,
            overwrite=True,
            on_frame=on_frame,
            **arguments,
        )
    except BrokenVideoError as error:
        if error.result is None:
            raise
        result = error.result
    with result.datatree:
        with write_atomically(directory / _ANGLES_FILE) as temporary_path:
            plot_angles(result).savefig(temporary_path)
        if not (directory / _OVERLAY_VIDEO_FILE).exists():
            frames = (TimedFrame(frame.time, frame.read()) for frame in list_frames(job.source, **time_range))
            write_video(directory / _OVERLAY_VIDEO_FILE, _draw_overlay(result, frames, start_stage))
        _write_optional_outputs(result, job, directory)
        return _summarize_track(result, has_location=bool(arguments.get("keypoints") or arguments.get("box")))


def _draw_overlay(
    result: TrackResult, frames: Iterator[TimedFrame], start_stage: StartStage
) -> Iterator[TimedFrame]:
    on_frame = start_stage("Drawing", len(result.time))
    for piece in result.pieces():
        yield from overlay_frames(piece, frames, on_frame)
        let_go(piece.datatree)


def _summarize_track(result: TrackResult, has_location: bool) -> Outcome:
    frame_counts = f"{result.found.sum()} of {len(result.found)} frames"
    note = f"Found a person in {frame_counts}, as {_MODEL_DESCRIPTIONS[result.model]}."
    if corrupt_frames := result.datatree.attrs.get("corrupt_frames"):
        note += f" {corrupt_frames}."
    boxes = (" ".join(f"{value:.0f}" for value in box) for box in result.others)
    lines = [note, *(f"Another person was detected. To track that person, pass --box {box}" for box in boxes)]
    if not has_location and not result.found.any():
        lines.append("If the video shows a person, pass the location with --box.")
    if cause := result.datatree.attrs.get("broken"):
        return Outcome("broken", f"{cause}. The results cover the frames before that.", "\n".join(lines))
    return Outcome("done" if result.found.any() else "nobody", note, "\n".join(lines))


def _build_arguments(job: Job) -> dict[str, Any]:
    arguments = {name: value for name, value in job.options.items() if name not in _OUTPUT_OPTIONS}
    layout, image_size = arguments.pop("keypoint_layout", None), arguments.pop("keypoint_image_size", None)
    if layout or image_size:
        if not arguments["keypoints"]:
            raise InputError("--keypoint-layout and --keypoint-image-size describe a file: pass --keypoints")
        arguments["keypoints"] = KeypointFile(arguments["keypoints"], layout=layout, image_size=image_size)
    if job.priors_fingerprint:
        arguments["priors"] = get_priors(arguments["priors"], job.priors_fingerprint)
    return arguments


def _write_optional_outputs(result: Result, job: Job, directory: Path) -> None:
    for name in job.options.get("formats") or ():
        height = job.options.get("height")
        bodyprior.export(result, name, directory, height, source=job.source.name, overwrite=True)
    if job.options.get("report"):
        bodyprior.write_report(result, directory / REPORT_FILE, job.source)
