# The Python examples of docs/checking.md in release 0.1.0.
import arviz_plots
import arviz_stats

import bodyprior

result = bodyprior.fit("demo/person.jpg", background="demo/empty.jpg", cues="paper")
clip = bodyprior.track(
    "demo/person.jpg", model="upper", keypoints=result.keypoints, cues="keypoints"
)

angles = ["left_elbow_angle", "right_elbow_angle"]
for tree in (clip.datatree.isel(time=0, drop=True), result.datatree):
    print(arviz_stats.summary(tree, var_names=angles))
    arviz_plots.plot_rank(tree, var_names=angles)
    arviz_plots.plot_forest(
        tree,
        var_names=["keypoints"],
        coords={"keypoint": ["left_wrist", "right_wrist"]},
    )
    arviz_plots.plot_pair(tree, var_names=angles).savefig("pair.png")

from bodyprior.plots.mixture import plot_mixture

plot_mixture(result, "demo/person.jpg").savefig("mixture.png")

from bodyprior.analysis import sensitivity, with_log_likelihood
from bodyprior.plots.predictive import plot_predictive

print(sensitivity(result, ["left_knee_angle", "left_thigh_length"]))
clip = with_log_likelihood(clip, "demo/person.jpg", keypoints=result.keypoints)
print(sensitivity(clip, ["left_elbow_angle"], frame=0))

plot_predictive(clip, "demo/person.jpg", frame=0)
plot_predictive(result, "demo/person.jpg", background="demo/empty.jpg").savefig(
    "predictive.png"
)

bodyprior.write_report(result, "report.html", "demo/person.jpg")
bodyprior.write_report(clip, "clip.html", "demo/person.jpg")

result.datatree.to_netcdf("posterior.nc", engine="h5netcdf")
again = bodyprior.load(
    "posterior.nc"
)  # a full result, which shows itself in a notebook
