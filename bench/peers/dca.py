"""Times DCA's network in PyTorch, on one thread, on the subset that bench/denoise.py left.

Prints the CPU seconds of training and the validation loss after each epoch. `--schedule original`
is the paper's; `--schedule cohortde` takes our optimiser, batches, rates and starting biases, which
leaves only the implementations to differ.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

ORIGINAL = {"batch": 32, "epochs": 300, "patience": 15, "plateau": 10}
RATES = [3e-3, 1e-3, 3e-4, 1e-4]
LEAST_GAIN = 1e-4


def network(genes: int) -> nn.Sequential:
    """Layers of 64, 32 and 64 units, and three outputs per gene."""
    layers: list[nn.Module] = []
    for inputs, units in [(genes, 64), (64, 32), (32, 64)]:
        linear, norm = nn.Linear(inputs, units, bias=False), nn.BatchNorm1d(units, eps=1e-3)
        nn.init.xavier_uniform_(linear.weight)
        norm.weight.requires_grad_(False)
        layers += [linear, norm, nn.ReLU()]
    outputs = nn.Linear(64, 3 * genes)
    nn.init.xavier_uniform_(outputs.weight, gain=((3 * genes + 64) / (genes + 64)) ** 0.5)
    nn.init.zeros_(outputs.bias)
    return nn.Sequential(*layers, outputs)


def zinb_loss(outputs: Tensor, counts: Tensor, sizes: Tensor) -> Tensor:
    """The mean negative log-likelihood, less the counts' log factorials, which are constant."""
    log_mean, dispersion, logit = outputs.chunk(3, dim=1)
    log_mean = log_mean.clamp(-25, 25) + sizes.log()
    theta = nn.functional.softplus(dispersion) + 1e-4
    log_zero = -theta * torch.log1p(log_mean.exp() / theta)
    # Only the non-zero counts need gamma functions, which are most of the cost.
    at = counts.nonzero(as_tuple=True)
    y, t, m = counts[at], theta[at], log_mean[at]
    positive = torch.lgamma(y + t) - torch.lgamma(t) + y * (m - torch.log(t + m.exp()))
    likelihood = torch.where(counts == 0, torch.logaddexp(logit, log_zero), log_zero)
    return (
        nn.functional.softplus(logit).sum() - likelihood.sum() - positive.sum()
    ) / counts.numel()


class Training:
    """The network and the cells, of which every tenth is for validation."""

    def __init__(self, folder: Path) -> None:
        self.counts = torch.from_numpy(np.loadtxt(folder / "counts.tsv", dtype=np.float32))
        depths = self.counts.sum(dim=1, keepdim=True)
        self.sizes = depths / depths.quantile(0.5)
        logs = torch.log1p(self.counts / self.sizes)
        self.inputs = (logs - logs.mean(dim=0)) / logs.std(dim=0)
        cells = torch.arange(len(depths))
        self.cells, self.validation = cells[cells % 10 != 9], cells[9::10]
        self.factorials = float(torch.lgamma(self.counts[self.validation] + 1).mean())
        self.network = network(self.counts.shape[1])
        self.epochs, self.seconds = 0, 0.0

    def loss(self, cells: Tensor) -> Tensor:
        return zinb_loss(self.network(self.inputs[cells]), self.counts[cells], self.sizes[cells])

    def epoch(self, optimiser: torch.optim.Optimizer, batch: int, clip: bool) -> float:
        """Trains on each cell once, and returns the validation loss."""
        start = time.process_time()
        self.network.train()
        shuffled = self.cells[torch.randperm(len(self.cells))]
        for cells in shuffled.tensor_split(-(-len(shuffled) // batch)):
            optimiser.zero_grad()
            torch.autograd.backward(self.loss(cells))
            if clip:
                nn.utils.clip_grad_value_(self.network.parameters(), 5)
            optimiser.step()
        self.network.eval()
        with torch.no_grad():
            loss = float(self.loss(self.validation)) + self.factorials
        self.epochs += 1
        self.seconds += time.process_time() - start
        print(f"epoch {self.epochs}\tCPU seconds {self.seconds:.2f}\tloss {loss:.5f}", flush=True)
        return loss


def original(training: Training) -> float:
    """RMSprop, slowed tenfold on a plateau."""
    optimiser = torch.optim.RMSprop(training.network.parameters(), lr=1e-3, alpha=0.9, eps=1e-7)
    plateau = torch.optim.lr_scheduler.ReduceLROnPlateau(optimiser, patience=ORIGINAL["plateau"])
    losses: list[float] = []
    while len(losses) < ORIGINAL["epochs"]:
        losses.append(training.epoch(optimiser, ORIGINAL["batch"], clip=True))
        plateau.step(losses[-1])
        if len(losses) - 1 - np.argmin(losses) >= ORIGINAL["patience"]:
            break
    return min(losses)


def cohortde(training: Training) -> float:
    """Adam from each gene's own mean, at each rate until an epoch gains too little."""
    means = training.counts.sum(dim=0) / training.sizes.sum()
    biases = torch.cat([means.log(), torch.full_like(means, 2), torch.full_like(means, -3)])
    training.network.get_parameter("9.bias").data.copy_(biases)
    optimiser = torch.optim.Adam(
        training.network.parameters(), betas=(0.9, 0.99), eps=1e-12, fused=True
    )
    batch, best = min(max(len(training.cells) // 32, 32), 128), float("inf")
    for rate in RATES:
        optimiser.param_groups[0]["lr"] = rate
        has_gained = True
        while has_gained:
            loss = training.epoch(optimiser, batch, clip=False)
            has_gained, best = loss < best * (1 - LEAST_GAIN), min(best, loss)
    return best


def main() -> None:
    schedules = {"original": original, "cohortde": cohortde}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--schedule", choices=schedules, default="original")
    args = parser.parse_args()
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    torch.manual_seed(1)
    training = Training(args.folder)
    best = schedules[args.schedule](training)
    print(f"PyTorch {torch.__version__}: {training.seconds:.2f} CPU seconds, best loss {best:.5f}")


if __name__ == "__main__":
    main()
