"""A fit in words and in JSON."""

import json
from typing import Any

import numpy as np

from bodyprior.fit_result import FitResult
from bodyprior.models.keypoints import KEYPOINTS
from bodyprior.models.shape.topology import FEET, PARTS, viewpoint_degrees
from bodyprior.posterior import FORMAT_VERSION

_SHOWN = [
    "size",
    *(f"{part.joint}_angle" for part in PARTS if not part.joint.endswith(("wrist", "ankle", "waist"))),
]
_LEVELS = (0.05, 0.95)


def as_text(result: FitResult) -> str:
    if not result.found:
        return "Nobody found."
    degrees, best = viewpoint_degrees(len(result.viewpoint)), result.modes[0].members.ravel()
    lines = [
        "Viewpoint (0 faces the camera, 90 image-right)",
        "".join(f"{angle:6.0f}" for angle in degrees),
        "".join(f"{chance:6.2f}" for chance in result.viewpoint),
        "",
        "Explanations: " + "; ".join(describe_modes(result)),
        "",
        "Size in pixels, and angles in degrees in the image plane",
        f"{'':22}{'best mode':>10}{'90% over all modes':>22}",
    ]
    for name in _SHOWN:
        draws = result.draws(name)
        low, high = np.quantile(draws, _LEVELS)
        lines.append(f"{name:22}{np.median(draws[best]):10.0f}{low:14.0f} to {high:4.0f}")
    lines += ["", *diagnostics(result)]
    lines += [f"Somebody else: --box {' '.join(f'{n:.0f}' for n in box)}" for box in result.others]
    return "\n".join(lines)


def describe_modes(result: FitResult) -> list[str]:
    """Each mode's probability and viewpoint, and the joint by which it differs most from the best."""
    degrees, texts = viewpoint_degrees(len(result.viewpoint)), []
    for number, mode in enumerate(result.modes):
        moved = KEYPOINTS[np.linalg.norm(mode.keypoints - result.keypoints, axis=1).argmax()].replace(
            "_", " "
        )
        difference = f", with the {moved} elsewhere" if number else ""
        texts.append(f"{mode.probability:.0%} facing {degrees[mode.viewpoint.argmax()]:.0f}°{difference}")
    return texts


def diagnostics(result: FitResult) -> list[str]:
    """Whether the runs agree, and what to do if they do not."""
    statistics = result.datatree["smc_stats"].dataset
    r_hat, evidence = statistics["r_hat"], statistics["log_evidence"].values
    worst = str(r_hat["checked"].values[r_hat.values.argmax()]).replace("_", " ")
    figures = (
        f"The largest R-hat is {r_hat.max():.2f} ({worst}), and their viewpoint probabilities differ by "
        f"{statistics['viewpoint_gap']:.2f}. "
        f"Log evidence is {evidence.mean():.1f} ± {evidence.std(ddof=1):.1f}."
    )
    if result.converged:
        return ["The independent runs agree.", figures]
    return [
        "NOT CONVERGED: the independent runs disagree, so the modes' probabilities are rough.",
        figures,
        "Raise samples, say fourfold, or rule out what you know to be wrong with a prior.",
    ]


def as_json(result: FitResult) -> dict[str, Any]:
    """Intervals are central, hold 90% of the draws, and span all modes."""
    tree = result.datatree
    summary = {
        "format_version": FORMAT_VERSION,
        "found": result.found,
        "seed": int(tree.attrs["seed"]),
        "settings": json.loads(tree.attrs["settings"]),
    }
    if not result.found:
        return summary

    def interval(name: str) -> list:
        return _listed(np.moveaxis(np.quantile(result.draws(name), _LEVELS, axis=0), 0, -1))

    def points(name: str, labels: tuple[str, ...]) -> dict[str, Any]:
        rows = zip(labels, _listed(getattr(result, name)), interval(name), strict=True)
        return {label: {"x": x, "y": y, "x_90": wide, "y_90": tall} for label, (x, y), (wide, tall) in rows}

    degrees = [f"{angle:.0f}" for angle in viewpoint_degrees(len(result.viewpoint))]
    return summary | {
        "viewpoint": dict(zip(degrees, result.viewpoint.tolist(), strict=True)),
        "keypoints": points("keypoints", KEYPOINTS),
        "feet": points("feet", FEET),
        "angles_90": {part.joint: interval(f"{part.joint}_angle") for part in PARTS},
        "in_frame": dict(zip(KEYPOINTS, _listed(result.in_frame), strict=True)),
        "visible": dict(zip(KEYPOINTS, _listed(result.visible), strict=True)),
        "modes": [
            {"probability": round(float(mode.probability), 3), "keypoints": _listed(mode.keypoints)}
            for mode in result.modes
        ],
        "converged": result.converged,
        "log_evidence": [
            own if np.isfinite(own) else None
            for own in _listed(tree["smc_stats"].dataset["log_evidence"].values)
        ],
        "others": _listed(result.others),
    }


def _listed(values: np.ndarray) -> list:
    return np.round(values.astype(float), 2).tolist()
