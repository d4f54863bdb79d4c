"""Looking at a model before a fit, and at what drove the answer after it."""

from bodyprior.analysis.comparison import compare
from bodyprior.analysis.densities import site_log_priors
from bodyprior.analysis.keypoint_models import keypoint_model
from bodyprior.analysis.power_scaling import sensitivity
from bodyprior.analysis.prior_draws import draw_prior
from bodyprior.analysis.site_table import describe_sites
from bodyprior.analysis.studies import reweight, stack
from bodyprior.analysis.track_cues import with_log_likelihood

__all__ = [
    "compare",
    "describe_sites",
    "draw_prior",
    "keypoint_model",
    "reweight",
    "sensitivity",
    "site_log_priors",
    "stack",
    "with_log_likelihood",
]
