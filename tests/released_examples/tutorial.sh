# The commands of docs/tutorial.md in release 0.1.0.
bodyprior fit demo/person.jpg --report --out out/tutorial
bodyprior fit demo/person.jpg --report --out out/tutorial --cues paper --background demo/empty.jpg
bodyprior track demo/walk.mp4 --out out/walked
bodyprior track demo/walk.mp4 --out out/walked --cues keypoints --keypoints demo/walk.json
