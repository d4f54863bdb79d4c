# The Python examples of docs/training.md in release 0.1.0.
import bodyprior

bodyprior.train("labels.json", "my-prior")  # the same as the command
parameters = bodyprior.load_prior("my-prior")
result = bodyprior.fit(
    "demo/person.jpg", background="demo/empty.jpg", cues="paper", parameters=parameters
)
