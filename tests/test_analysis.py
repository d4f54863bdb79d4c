"""Sensitivity, comparison and reweighting, on results whose posterior is known exactly."""

import json
from functools import cache

import numpy as np
import numpyro
import numpyro.distributions as dist
import pytest
import xarray as xr
from numpyro.infer.util import log_density
from scipy import stats

import bodyprior
from bodyprior import InputError, TrackResult
from bodyprior.analysis import (
    compare,
    describe_sites,
    draw_prior,
    keypoint_model,
    reweight,
    sensitivity,
    site_log_priors,
    stack,
    with_log_likelihood,
)
from bodyprior.models.shape.parameters import shipped_parameters
from bodyprior.plots.bodies import outlines_of, spread_over
from bodyprior.plots.predictive import coverage, plot_predictive
from bodyprior.priors import at_most, between, scaled
from tests.known_motion import gait, walker
from tests.light_renderer import render
from tests.test_track import BLANK, follow, waving

PRIORS = {"neck_tilt": dist.Normal(0.0, 10.0)}


@cache
def upper_bodies():
    return draw_prior("upper", PRIORS)


def measured(tilt, error, draws=250, log_evidence=(0, 0, 0, 0), cue="level"):
    """One frame's exact posterior, where a cue has measured the neck's tilt and nothing else."""
    variance = 1 / (1 / 100 + 1 / error**2)
    random = np.random.default_rng(int(100 * abs(tilt)))
    exact = random.normal(variance * tilt / error**2, np.sqrt(variance), (4, draws))
    chosen = xr.DataArray(np.arange(4 * draws).reshape(4, -1) % 1000, dims=("run", "kept"))
    posterior = upper_bodies().isel(chain=0, draw=chosen, drop=True).drop_vars("draw")
    posterior = posterior.rename(run="chain", kept="draw").assign(neck_tilt=(("chain", "draw"), exact))
    terms = {cue: stats.norm.logpdf(tilt, exact, error), "idle": random.normal(0, 3, exact.shape)}
    groups = {
        "posterior": posterior,
        "log_likelihood": xr.Dataset({name: (("chain", "draw"), own) for name, own in terms.items()}),
        "filter_stats": xr.Dataset({"log_evidence": ("chain", np.float32(log_evidence))}),
        "estimate": xr.Dataset({"found": True}),
    }
    tree = xr.DataTree.from_dict(
        {name: own.expand_dims(time=[0.0], axis=min(len(own.sizes), 2)) for name, own in groups.items()}
    )
    tree.attrs = {"model": "upper_body", "settings": json.dumps({"priors": list(PRIORS), "cues": [cue]})}
    return TrackResult(tree)


@pytest.mark.parametrize("model", ["whole", "upper"])
def test_every_site_is_described_and_an_edit_shows(model):
    edited = "size" if model == "whole" else "head_radius"
    table = describe_sites(model, {edited: between(5, 50)})
    assert len(table) >= 27 and (table[["meaning", "unit"]] != "").all(axis=None)
    assert table.loc[edited, ["unit", "prior"]].tolist() == [
        "pixels",
        "The default, at least 5 and at most 50",
    ]
    with pytest.raises(InputError, match=f"did you mean '{edited}'"):
        describe_sites(model, {edited + "s": scaled(2)})


def test_prior_draws_follow_an_edit_and_refuse_what_they_would_get_wrong():
    assert stats.kstest(upper_bodies()["neck_tilt"][0], stats.norm(0, 10).cdf).pvalue > 0.001

    def tied(sites):
        numpyro.factor("tie", -(sites["head_nod"] ** 2))
        return dist.Normal()

    with pytest.raises(InputError, match="ignore the factor 'tie'"):
        draw_prior("upper", {"head_tilt": tied})
    with pytest.raises(InputError, match="leaves nothing to draw"):
        draw_prior("upper", {"left_elbow_angle": at_most(-5)})


def test_the_predicted_foreground_covers_the_joints_of_its_body():
    samples = spread_over(upper_bodies(), 5)
    for outlines, joints in zip(outlines_of(samples), samples["joints"].values, strict=True):
        joints = joints[[0, 4, 5, 8, 9], :2]  # the head, elbows and hands
        shift = 5 - joints.min(axis=0)
        columns, rows = np.rint(joints + shift).astype(int).T
        covered = coverage(outlines[None] + shift, (columns.max() + 5, rows.max() + 5))
        assert covered[rows, columns].all() and covered.mean() < 0.9


def test_sensitivity_tells_a_strong_prior_from_a_strong_cue_and_from_noise():
    weak, strong = (
        sensitivity(measured(15, error), ["neck_tilt"], PRIORS).loc["neck_tilt"] for error in (60, 1)
    )
    assert weak["clear"].to_dict() == {"prior": True, "level": False, "idle": False}
    assert strong["clear"].to_dict() == {"prior": False, "level": True, "idle": False}
    assert strong.loc["idle", "noise"] > 0.02  # so ArviZ's threshold alone would sometimes call it real


def test_densities_need_the_priors_that_the_result_was_made_with():
    result = measured(5, 3)
    expected = stats.norm.logpdf(result.datatree["posterior"]["neck_tilt"], 0, 10)
    np.testing.assert_allclose(site_log_priors(result, PRIORS)["neck_tilt"], expected, atol=1e-4)
    with pytest.raises(InputError, match="replaced neck_tilt"):
        site_log_priors(result)
    with pytest.raises(InputError, match="did you mean 'neck_tilt'"):
        sensitivity(result, ["neck_tlit"], PRIORS)
    with pytest.raises(InputError, match="the track has 1"):
        sensitivity(result, ["neck_tilt"], PRIORS, frame=1)


def test_reweighting_gives_the_closed_form_likelihood_and_its_effective_size():
    tilts, centres = np.array([2.0, 9.0, -6.0]), np.array([4.0, 4.0, -1.0])
    results = {
        f"p{tilt}": measured(tilt, 4, draws) for tilt, draws in zip(tilts, (1000, 2000, 1000), strict=True)
    }
    study = stack(results, PRIORS)
    assert study["posterior"]["neck_tilt"].shape == (4, 1000, 3, 1)
    assert study["posterior"]["image"].values.tolist() == list(results)

    def under(prior):
        return log_density(reweight, (study, {"neck_tilt": prior}), {}, {})

    total, trace = under(dist.Normal(centres, 3.0))
    exact = stats.norm.logpdf(tilts, centres, 5) - stats.norm.logpdf(tilts, 0, np.hypot(10, 4))
    assert total == pytest.approx(exact.sum(), abs=0.08)
    assert (trace["ess"]["value"] < 3600).all()
    np.testing.assert_allclose(under(PRIORS["neck_tilt"])[1]["ess"]["value"], 4000, rtol=1e-3)


def test_a_comparison_pools_runs_and_pairs_images():
    first = [measured(1, 1, log_evidence=np.log([1, 1, 1, 5]) + gain) for gain in (101, 3, -48)]
    second = [measured(1, 1, log_evidence=np.log([2, 2, 2, 2]) + gain) for gain in (100, 1, -51)]
    comparison = compare(first, second)
    np.testing.assert_allclose(comparison.differences, [1, 2, 3], atol=1e-4)
    assert comparison.standard_error == pytest.approx(1 / np.sqrt(3), abs=1e-4)
    assert 0.2 < comparison.monte_carlo_error < 0.5 and "+2.0 ± 0.6" in str(comparison)
    with pytest.raises(InputError, match="not comparable"):
        compare(first[:1], [measured(1, 1, cue="other")])
    with pytest.raises(InputError, match="one of each"):
        compare(first, second[:2])


@pytest.mark.slow
def test_the_keypoint_model_is_what_fit_samples_and_another_prior_is_noticed():
    points = np.c_[render(0).keypoints, np.ones(17)]
    result = bodyprior.fit(render(0).image, keypoints=points, cues="keypoints")
    each = site_log_priors(result)
    draw = {name: result.draws(name)[7] for name in each}
    total = log_density(keypoint_model(points, (256, 256)), (), {}, draw)[0]
    assert total == pytest.approx(result.datatree["sample_stats"]["lp"].values[0, 7], abs=0.05)
    shipped = shipped_parameters()
    with pytest.raises(InputError, match="another prior"):
        site_log_priors(result, parameters=shipped._replace(width=shipped.width * np.float32(1.1)))


@pytest.mark.slow
def test_a_tracks_cue_terms_are_those_of_its_keypoint_model():
    points = waving(3)
    points[1] = 0
    result = with_log_likelihood(follow(points), [BLANK] * 3, keypoints=points)
    terms, posterior = result.datatree["log_likelihood"]["keypoints"], result.datatree["posterior"]
    assert terms.dims == ("chain", "draw", "time") and terms.isnull().all(
        ["chain", "draw"]
    ).values.tolist() == [False, True, False]
    assert (terms[..., [0, 2]].median(["chain", "draw"]) > 30).all()  # the draws fit their own frames
    draw = {name: own.values[1, 5, 0] for name, own in posterior.items() if name != "keypoints"}
    trace = log_density(keypoint_model(points[0], (640, 480), "upper"), (), {}, draw)[1]
    assert trace["keypoint_cue"]["fn"].log_factor == pytest.approx(terms.values[1, 5, 0], abs=0.01)
    assert sensitivity(result, ["head_nod"], frame=2).loc["head_nod"].index.tolist() == ["prior", "keypoints"]
    with pytest.raises(InputError, match="other frames"):
        with_log_likelihood(result, [BLANK] * 3, keypoints=waving(3))


@pytest.mark.parametrize(
    "examine",
    [
        lambda track: sensitivity(track, ["left_knee_angle"]),
        lambda track: stack([track]),
        lambda track: compare([track], [track]),
        lambda track: plot_predictive(track, BLANK),
    ],
)
def test_a_whole_body_track_is_refused_with_the_way_out(examine):
    with pytest.raises(InputError, match="use fit on the frames"):
        examine(walker(gait(3)))
