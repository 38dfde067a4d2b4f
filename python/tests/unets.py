"""The examples' U-Net, and a few steps of training for it."""

import copy
import runpy
from pathlib import Path

import torch

UNet = runpy.run_path(Path(__file__).parents[2] / "example/python/models.py")["UNet"]


def train(model, x, labels, steps, rate=0.05):
    optimizer, losses = torch.optim.SGD(model.parameters(), rate, momentum=0.5), []
    for _ in range(steps):
        optimizer.zero_grad()
        loss = (model(x) - labels).square().mean()
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    return losses


def labels_of(x):
    return torch.cat([x > 0, x < 0, x.abs() > 1], 1).float()


def assert_training_repeats(first, x, labels, rate=0.05):
    second = copy.deepcopy(first)
    torch.use_deterministic_algorithms(True)  # It also fills new tensors with NaN.
    try:
        assert train(first, x, labels, 2, rate) == train(second, x, labels, 2, rate)
    finally:
        torch.use_deterministic_algorithms(False)
    for one, other in zip(first.parameters(), second.parameters(), strict=True):
        assert torch.equal(one.grad, other.grad)
        assert one.ndim == 1 or one.grad.any()
