# The commands of docs/training.md in release 0.1.0.
bodyprior train labels.json --out my-prior
bodyprior fit photo.jpg --parameters my-prior --out out/photo
