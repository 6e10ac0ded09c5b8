"""One step of training: the optimiser, and the whole step as a CUDA graph."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim import AdamW, Optimizer

WARM_UP_STEPS = 3  # libraries choose kernels and allocate workspaces on first use, which no graph may hold


def trainable(network: nn.Module) -> list[nn.Parameter]:
    return [parameter for parameter in network.parameters() if parameter.requires_grad]


def adamw(network: nn.Module, cuda_graph: bool, **options: Any) -> AdamW:
    """Its learning rate is a tensor, which `set_learning_rate` can change under a recorded graph."""
    parameters = trainable(network)
    rate = torch.zeros((), device=parameters[0].device)
    return AdamW(parameters, rate, fused=True, capturable=cuda_graph, **options)


def set_learning_rate(optimiser: Optimizer, rate: float) -> None:
    for group in optimiser.param_groups:
        group["lr"] = group["lr"].fill_(rate) if isinstance(group["lr"], Tensor) else rate


def optimise(optimiser: Optimizer, loss: Tensor, clip: float | None = None) -> None:
    parameters = [parameter for group in optimiser.param_groups for parameter in group["params"]]
    optimiser.zero_grad()
    loss.backward(inputs=parameters)
    if clip is not None:
        nn.utils.clip_grad_norm_(parameters, clip, foreach=True)
    optimiser.step()


class CudaGraphStep:
    """Calls `step` in one launch instead of hundreds, whenever its argument has the shape of the first.

    The step may not wait for the GPU, and whatever differs between calls must be in tensors that stay put.
    """

    def __init__(self, step: Callable[[Tensor], None]) -> None:
        self._step = step
        self._argument: Tensor | None = None
        self._graph: torch.cuda.CUDAGraph | None = None
        self._warm_steps = 0

    def __call__(self, argument: Tensor) -> None:
        if self._argument is None:
            self._argument = torch.empty_like(argument)
        if argument.shape != self._argument.shape:
            self._step(argument)
        elif self._warm_steps < WARM_UP_STEPS:
            self._warm_up(argument)
        else:
            self._argument.copy_(argument)
            if self._graph is None:
                self._graph = torch.cuda.CUDAGraph()
                with torch.cuda.graph(self._graph):  # records the kernels, and runs none
                    self._step(self._argument)
            self._graph.replay()

    def _warm_up(self, argument: Tensor) -> None:
        """A real step, on a side stream as capture will be."""
        main, side = torch.cuda.current_stream(), torch.cuda.Stream()
        side.wait_stream(main)
        with torch.cuda.stream(side):
            self._step(argument)
        main.wait_stream(side)
        self._warm_steps += 1
