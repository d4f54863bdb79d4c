"""Train the learned cue: `python -m experiments.network.train WORK --rendered STILLS/train.json`.

It resumes from WORK/checkpoint.pt, and writes WORK/weights.npz for cues/network/.
Set OPENBLAS_NUM_THREADS=1: each training thread works on a batch of its own.
"""

import threading
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np
import torch

from bodyprior.cues.network.pretrained import backbone_file, read_backbone
from bodyprior.models.stored import load_arrays, save_arrays
from experiments.arguments import parser_with_data
from experiments.network.losses import batch_losses
from experiments.network.model import Weights, initial_weights, rescale_adapters
from experiments.network.optimiser import Muon
from experiments.network.people import read_empty_scenes, read_people, with_backgrounds
from experiments.network.samples import Sampler

SHARES = {"lsp": 0.55, "youtube": 0.07, "ccp": 0.06, "viper": 0.14, "tud": 0.07, "rendered": 0.11}
BATCH = 8
RATE = 1.5e-3
HEADS_ONLY_STEPS = 150
STEPS_PER_SAVE = 50


class Trainer:
    """Threads compute gradients on their own batches and apply them in turn, so none waits for another."""

    def __init__(self, work: Path, minutes: float, start: Path | None) -> None:
        self.work, self.step = work, 0
        self.backbone = {name: torch.tensor(array) for name, array in read_backbone(backbone_file()).items()}
        self.weights = initial_weights(self.backbone)
        self.heads_only_steps = 0 if start else HEADS_ONLY_STEPS
        if start:
            shipped = {name: torch.tensor(array) for name, array in load_arrays(start).items()}
            self.weights |= rescale_adapters(shipped, self.backbone, power=-1)
        self.average = {name: array.clone() for name, array in self.weights.items()}
        hidden = [
            name
            for name, array in self.weights.items()
            if array.ndim == 2 and ".out" not in name and name != "places"
        ]
        self.optimisers = [
            Muon([self.weights[name] for name in hidden]),
            torch.optim.AdamW([array for name, array in self.weights.items() if name not in hidden]),
        ]
        self.lock = threading.Lock()
        self.totals: dict[str, float] = defaultdict(float)
        self.left_at_start = 1.0
        if (work / "checkpoint.pt").exists():
            self._restore(torch.load(work / "checkpoint.pt", weights_only=True))
        self.seconds = 60 * minutes
        self.end = time.monotonic() + self.seconds

    def left(self) -> float:
        """The share of the learning-rate schedule still to come."""
        return self.left_at_start * max(self.end - time.monotonic(), 0) / self.seconds

    def run(self, sampler: Sampler) -> None:
        torch.set_num_threads(1)
        while self.left() > 0:
            with self.lock:
                own = {
                    name: array.clone().requires_grad_()
                    for name, array in self.weights.items()
                    if self.step >= self.heads_only_steps or not name.startswith("block")
                }
            weights = self.backbone | rescale_adapters(own, self.backbone)
            terms = batch_losses(weights, [sampler.draw() for _ in range(BATCH)])
            (sum(terms.values()) / BATCH).backward()
            torch.nn.utils.clip_grad_norm_(own.values(), 5.0, error_if_nonfinite=True)
            with self.lock:
                self._update(own)
                self._record(terms)

    def _update(self, own: Weights) -> None:
        self.step += 1
        for name, array in self.weights.items():
            array.grad = own[name].grad if name in own else None
        for optimiser in self.optimisers:
            optimiser.param_groups[0]["lr"] = RATE * min(self.step / 20, 1, 0.02 + self.left() / 0.7)
            optimiser.step()
        for name, array in self.weights.items():
            self.average[name].lerp_(array, max(0.015, 8 / (self.step + 7)))

    def _record(self, terms: Weights) -> None:
        for name, term in terms.items():
            self.totals[name] += term.item() / (STEPS_PER_SAVE * BATCH)
        if self.step % STEPS_PER_SAVE == 0:
            figures = " ".join(f"{name} {total:.3f}" for name, total in sorted(self.totals.items()))
            print(f"step {self.step} after {time.process_time():.0f} core-seconds: {figures}", flush=True)
            self.totals.clear()
            self.save()

    def save(self) -> None:
        state = {
            "step": self.step,
            "left": self.left(),
            "weights": self.weights,
            "average": self.average,
            "optimisers": [optimiser.state_dict() for optimiser in self.optimisers],
        }
        torch.save(state, self.work / "partial.pt")
        (self.work / "partial.pt").replace(self.work / "checkpoint.pt")
        shipped = rescale_adapters(self.average, self.backbone)
        save_arrays(self.work / "partial.npz", {name: array.half() for name, array in shipped.items()})
        (self.work / "partial.npz").replace(self.work / "weights.npz")

    def _restore(self, state: dict) -> None:
        self.step, self.left_at_start, self.average = state["step"], state["left"], state["average"]
        for name, array in self.weights.items():
            array.copy_(state["weights"][name])
        for optimiser, saved in zip(self.optimisers, state["optimisers"], strict=True):
            optimiser.load_state_dict(saved)


def main() -> None:
    parser = parser_with_data(__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("--rendered", type=Path, help="a split of rendered people, the only labels for feet")
    parser.add_argument("--start", type=Path, help="a weights.npz to go on from, instead of random heads")
    parser.add_argument("--minutes", type=float, default=120, help="what the rest of the schedule may take")
    parser.add_argument("--threads", type=int, default=2)
    arguments = parser.parse_args()
    cv2.setNumThreads(0)
    torch.set_num_threads(1)
    torch.manual_seed(0)
    splits = {name: arguments.data / name / "train.json" for name in SHARES}
    splits["rendered"] = arguments.rendered
    people = {name: read_people(split) for name, split in splits.items() if split}
    empty_scenes = read_empty_scenes(arguments.data, people)
    if arguments.rendered:
        people["rendered"] = with_backgrounds(people["rendered"], empty_scenes)
    arguments.work.mkdir(parents=True, exist_ok=True)
    trainer = Trainer(arguments.work, arguments.minutes, arguments.start)
    seeds = np.random.default_rng(trainer.step).spawn(arguments.threads)
    with ThreadPoolExecutor(arguments.threads) as pool:
        list(pool.map(trainer.run, [Sampler(people, SHARES, empty_scenes, random) for random in seeds]))
    trainer.save()


if __name__ == "__main__":
    main()
