# The commands of docs/tracking.md in release 0.1.0.
bodyprior track talk.mp4 --out out/talk
