"""Muon in single precision. PyTorch's own works in bfloat16, which most CPUs emulate very slowly."""

import numpy as np
import torch
from torch import Tensor

_MOMENTUM = 0.9
_DECAY = 0.05


class Muon(torch.optim.Optimizer):
    """Nesterov momentum with each matrix's update orthogonalised, and scaled to the size of Adam's."""

    def __init__(self, matrices: list[Tensor]) -> None:
        super().__init__(matrices, {"lr": 0.0})

    def step(self) -> None:
        rate = self.param_groups[0]["lr"]
        for matrix in self.param_groups[0]["params"]:
            if matrix.grad is None:
                continue
            velocity = self.state[matrix].setdefault("velocity", torch.zeros_like(matrix))
            velocity.lerp_(matrix.grad, 1 - _MOMENTUM)
            update = torch.from_numpy(_orthogonalise(matrix.grad.lerp(velocity, _MOMENTUM).numpy()))
            matrix.mul_(1 - rate * _DECAY).sub_(update, alpha=0.2 * rate * max(matrix.shape) ** 0.5)


def _orthogonalise(matrix: np.ndarray) -> np.ndarray:
    """Newton-Schulz steps that bring every singular value near 1."""
    if len(matrix) > matrix.shape[1]:
        return _orthogonalise(matrix.T).T
    matrix = matrix / max(np.linalg.norm(matrix), 1e-7)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = 3.4445 * matrix + (2.0315 * gram @ gram - 4.775 * gram) @ matrix
    return matrix
