# The Python examples of docs/keypoints.md in release 0.1.0.
result = bodyprior.fit("photo.jpg", keypoints=points, cues="keypoints")
result = bodyprior.track("clip.mp4", keypoints="openpose_output/")
