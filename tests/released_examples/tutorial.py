# The Python examples of docs/tutorial.md in release 0.1.0.
import arviz_stats

import bodyprior

result = bodyprior.fit("demo/person.jpg")  # or bodyprior.load("out/tutorial")
print(result.found, result.converged)
print(result.keypoints[9])  # the left wrist's x and y, in the likeliest mode

print(
    arviz_stats.summary(
        result.datatree, var_names=["left_knee_angle", "right_knee_angle"]
    )
)
more_bent = result.draws("left_knee_angle") > result.draws("right_knee_angle")
print("The left knee is the more bent with probability", more_bent.mean())

from bodyprior.priors import between

splinted = bodyprior.fit(
    "demo/person.jpg", priors={"left_elbow_angle": between(30, 45)}
)
for each in (result, splinted):
    print(each.draws("left_elbow_angle").min(), each.draws("left_elbow_angle").max())

from bodyprior.plots.track_angles import plot_angles

walk = bodyprior.track("demo/walk.mp4")
knee = walk.angles["left_knee_flexion_in_image"]  # by chain, draw and time
deepest = knee.sel(time=slice(0.5, None)).idxmax("time")
print("It next bends most at", deepest.quantile([0.05, 0.95]).values, "seconds")
plot_angles(walk).savefig("walk-angles.png")
