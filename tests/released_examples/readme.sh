# The commands of README.md in release 0.1.0.
bodyprior fit photo.jpg --out out/photo
bodyprior track clip.mp4 --out out/clip
