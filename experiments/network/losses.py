"""What the network is trained to minimise, for one batch of samples."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from bodyprior.cues.network.squares import GRID, SIZE, patches_seen, standardise
from bodyprior.models.shape.topology import MIRRORED_POINTS
from experiments.network.model import Weights, forward
from experiments.network.people import SURE, Person
from experiments.network.samples import Sample, within

_binary_loss = functional.binary_cross_entropy_with_logits


def _stack(arrays: list) -> Tensor:
    return torch.from_numpy(np.array(arrays, np.float32))


def batch_losses(weights: Weights, samples: list[Sample]) -> dict[str, Tensor]:
    """Weighted terms, summed over the samples."""
    seen = _stack([patches_seen(sample.in_picture) & ~sample.skipped for sample in samples]).bool()
    pixels = _stack([standardise(sample.pixels) for sample in samples])
    refined = torch.tensor([sample.person is not None and sample.person.has_mask for sample in samples])
    outputs = forward(weights, pixels, seen, refined)
    judged = torch.tensor([sample.presence is not None for sample in samples])
    presence = _stack([bool(sample.presence) for sample in samples])
    terms = {"presence": 0.5 * _binary_loss(outputs["summary"][:, -1], presence, judged, reduction="sum")}
    terms |= _finder_losses(outputs["finder"], samples, seen)
    rows = [row for row, sample in enumerate(samples) if sample.person]
    if rows:
        people, in_picture = [samples[row].person for row in rows], [samples[row].in_picture for row in rows]
        inside, viewpoint = outputs["summary"][rows, :-9], outputs["summary"][rows, -9:-1].log_softmax(1)
        allowed = _stack([person.viewpoints for person in people])
        terms["viewpoint"] = -0.4 * (viewpoint + allowed.log()).logsumexp(1).sum()
        terms |= _point_losses(outputs["joints"][rows], inside, people, in_picture)
        terms["coarse"] = _coarse_mask_loss(outputs["coarse"][rows], people)
    if refined.any():
        masks = _stack([samples[row].person.silhouette for row in refined.nonzero()[:, 0]]) / SURE
        terms["mask"] = 15 * _binary_loss(outputs["mask"], masks, reduction="sum") / SIZE**2
    return terms


def _point_losses(
    logits: Tensor, inside_logits: Tensor, people: list[Person], in_picture: list[np.ndarray]
) -> dict[str, Tensor]:
    cells = logits.shape[-1]
    points = (_stack([person.points for person in people]) + 0.5) * cells / SIZE - 0.5
    trust, slack = _stack([person.trust for person in people]), _stack([person.slack for person in people])
    inside = _stack([within(person.points, area) for person, area in zip(people, in_picture, strict=True)])
    log_maps = logits.flatten(2).log_softmax(2).view(logits.shape)
    offsets = torch.arange(cells) - points[..., None]
    across, down = (-0.5 * offsets.square()).clamp(min=-30).softmax(-1).unbind(2)
    exact = -(down[..., None, :] @ log_maps @ across[..., None])[..., 0, 0]
    across, down = (offsets[:, 17:].abs() < slack[:, 17:, None, None] * cells / SIZE).float().unbind(2)
    rough = -((down[..., None, :] @ log_maps[:, 17:].exp() @ across[..., None])[..., 0, 0] + 1e-4).log()
    errors = torch.where(slack > 0, functional.pad(rough, (17, 0)), exact)
    importance = torch.tensor([0.4] * 5 + [1] * 12 + [0.5] * 4)
    # A detector's unsure guess still says roughly whether the point is in the frame; (0, 0) is no guess.
    guessed = _stack([np.ptp(person.points[:5], axis=0).any() for person in people])[:, None]
    known = torch.maximum(trust, 0.4 * guessed)
    return {
        "joints": (errors * trust * inside * importance).sum() / 12,
        "sides": _side_loss(logits, offsets, (trust == 1) * inside),
        "inside": _binary_loss(inside_logits, inside, known, reduction="sum") / 12,
    }


def _side_loss(logits: Tensor, offsets: Tensor, known: Tensor) -> Tensor:
    """Each limb joint's map must prefer its own label to the other side's, where the two are apart."""
    own, other = list(range(5, 17)), list(MIRRORED_POINTS[5:17])
    chances = logits[:, own].flatten(2).softmax(2).unflatten(2, logits.shape[2:])
    across, down = (offsets.abs() < 3).float().unbind(2)
    right, wrong = (
        (down[:, side, None] @ chances @ across[:, side, :, None])[..., 0, 0] + 1e-3 for side in (own, other)
    )
    apart = (offsets[:, own, :, 0] - offsets[:, other, :, 0]).norm(dim=-1) > 4
    return 2 * ((1 + wrong / right).log() * apart * known[:, own] * known[:, other]).sum() / 12


def _coarse_mask_loss(logits: Tensor, people: list[Person]) -> Tensor:
    """A sketched silhouette counts only on the bones and far from them."""
    silhouettes = _stack([person.silhouette for person in people]) / SURE
    has_mask = torch.tensor([person.has_mask for person in people])[:, None, None]
    known = (has_mask | (silhouettes < 0.05) | (silhouettes > 0.95)).float()
    step = SIZE // logits.shape[-1]
    share, total = functional.avg_pool2d(known, step), functional.avg_pool2d(known * silhouettes, step)
    return 4 * _binary_loss(logits, total / share.clamp(min=1e-3), share, reduction="none").mean((1, 2)).sum()


def _finder_losses(outputs: Tensor, samples: list[Sample], seen: Tensor) -> dict[str, Tensor]:
    on_person, boxes = (_stack(part) for part in zip(*(s.finder_targets() for s in samples), strict=True))
    # Portraits show unlabelled bystanders, so what is off their person is weak evidence.
    importance = _stack([0.15 if sample.person else 1 for sample in samples])[:, None]
    weight = seen * importance * (1 + 3 * on_person)
    centres = torch.cartesian_prod(torch.arange(GRID), torch.arange(GRID)).flip(1) + 0.5
    longer = boxes[..., 2:].amax(-1, keepdim=True)
    misses = torch.cat(
        [
            2 * (centres + 2 * outputs[..., 1:3] - boxes[..., :2]) / longer,
            outputs[..., 3:] + 2 - boxes[..., 2:].log(),
        ],
        -1,
    )
    voters = (on_person > 0.5) * seen
    votes = (misses.abs().mean(-1) * voters).sum(1) / voters.sum(1).clamp(min=1).sqrt()
    return {
        "finder": 5 * _binary_loss(outputs[..., 0], on_person, weight, reduction="sum") / GRID**2,
        "boxes": 0.5 * (votes * importance[:, 0]).sum(),
    }
