# The commands of docs/fitting.md in release 0.1.0.
bodyprior fit photo.jpg --out out/photo
bodyprior fit photo.jpg --background empty.jpg --cues paper --out out/photo
