# The commands of docs/whole-body-tracking.md in release 0.1.0.
bodyprior track walk.mp4 --out out/walk
bodyprior track walk.mp4 --model whole --cues paper --out out/walk-paper
