# The Python examples of docs/tracking.md in release 0.1.0.
result = bodyprior.track("talk.mp4")
result.time, result.found, result.keypoints  # a row for every frame of the source
result.datatree["posterior"]["left_elbow_angle"]  # (chain, draw, time), in degrees

for frame in bodyprior.track_live(
    camera_frames, fps=30
):  # filtered, as each frame arrives
    print(frame.time, frame.found, frame.keypoints[9])

for frame in bodyprior.track_live("photo.jpg"):
    for mode in frame.modes:
        print(mode.probability, mode.joints)

bodyprior.track(
    "talk.mp4", model="upper", priors={"left_elbow_angle": dist.Uniform(80, 100)}
)  # an arm in a sling
