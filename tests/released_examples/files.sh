# The commands of docs/files.md in release 0.1.0.
bodyprior track walk.mp4 --start 12.5 --end 20 --out out/walk
