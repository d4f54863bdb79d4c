# The commands of docs/keypoints.md in release 0.1.0.
bodyprior track demo/walk.mp4 --keypoints demo/walk.json --cues keypoints --out out/walk
