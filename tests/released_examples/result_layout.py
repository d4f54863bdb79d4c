# The Python examples of docs/result-layout.md in release 0.1.0.
wrist = result.datatree["posterior"]["keypoints"].sel(keypoint="left_wrist", space="x")
