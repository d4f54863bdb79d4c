# The Python examples of docs/whole-body-tracking.md in release 0.1.0.
result = bodyprior.track("walk.mp4", model="whole")
(
    result.keypoints,
    result.feet,
    result.contours,
    result.viewpoint,
)  # each with time as its first axis
result.angles[
    "left_knee_flexion_in_image"
]  # (chain, draw, time): each draw is one trajectory
