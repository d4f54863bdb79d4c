# The commands of docs/priors.md in release 0.1.0.
echo 'from bodyprior.priors import seen_from; priors = seen_from("side", 45)' > mine.py
bodyprior fit demo/person.jpg --priors mine.py --out out/mine
