# The Python examples of docs/fitting.md in release 0.1.0.
import bodyprior

result = bodyprior.fit("photo.jpg")
result = bodyprior.fit("photo.jpg", background="empty.jpg", cues="paper")
