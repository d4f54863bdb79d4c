# The Python examples of README.md in release 0.1.0.
import arviz_stats
import bodyprior
from bodyprior.priors import between

result = bodyprior.fit("demo/person.jpg", priors={"left_elbow_angle": between(30, 45)})
print(
    result.keypoints, result.viewpoint, result.converged
)  # the likeliest pose, and which way it faces
print(arviz_stats.summary(result.datatree, var_names=["left_knee_angle"]))

walk = bodyprior.track("demo/walk.mp4")
print(
    walk.angles["left_knee_flexion_in_image"].quantile([0.05, 0.95], ["chain", "draw"])
)  # in each frame
