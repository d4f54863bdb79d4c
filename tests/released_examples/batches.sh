# The commands of docs/batches.md in release 0.1.0.
bodyprior fit photos/ --out out/photos
bodyprior track a.mp4 b.mp4 c.mp4 --out out/clips
bodyprior fit photos/ --out out/photos --workers 4
bodyprior fit /data/photos --out /data/out --scheduler tcp://ADDRESS:8786
