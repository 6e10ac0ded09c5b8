"""AdamW as one call of torch's fused kernel.

`torch.optim` takes a second to import its compiler, and longer to prepare a step than a small network takes
to make it. Here all that changes between steps is in tensors, so a CUDA graph can replay one.
"""

from collections.abc import Iterable

import torch
from torch import Tensor, nn


class Adam:
    def __init__(
        self,
        parameters: Iterable[nn.Parameter],
        weight_decay: float = 0.0,
        clip: float | None = None,
        betas: tuple[float, float] = (0.9, 0.999),
    ) -> None:
        self.parameters = [parameter for parameter in parameters if parameter.requires_grad]
        self.weight_decay, self.clip, self.betas = weight_decay, clip, betas
        self.rate, self.steps = (torch.zeros((), device=self.parameters[0].device) for _ in range(2))
        # The kernel walks tensors in memory order, and `zeros_like` keeps a parameter's layout.
        self.means, self.squares = ([torch.zeros_like(each) for each in self.parameters] for _ in range(2))

    def state(self) -> dict[str, Tensor]:
        """The tensors themselves: copy into them to resume."""
        return {str(index): each for index, each in enumerate([self.steps, *self.means, *self.squares])}

    def descend(self, loss: Tensor) -> None:
        """One step down `loss`, at `self.rate`."""
        for parameter in self.parameters:
            parameter.grad = None
        loss.backward(inputs=self.parameters)
        if self.clip is not None:
            nn.utils.clip_grad_norm_(self.parameters, self.clip, foreach=True)
        moments = zip(self.parameters, self.means, self.squares, strict=True)
        used = [(each, each.grad, mean, square) for each, mean, square in moments if each.grad is not None]
        self.steps += 1
        with torch.no_grad():
            torch._fused_adamw_(  # type: ignore[call-overload]
                *([_as_stored(each) for each in tensors] for tensors in zip(*used, strict=True)),
                [],
                [self.steps] * len(used),
                lr=self.rate,
                beta1=self.betas[0],
                beta2=self.betas[1],
                weight_decay=self.weight_decay,
                eps=1e-8,
                amsgrad=False,
                maximize=False,
            )


def _as_stored(tensor: Tensor) -> Tensor:
    """A contiguous view. Given channels last, the CPU's kernel makes a copy that it never reads."""
    return tensor if tensor.is_contiguous() else tensor.as_strided((tensor.numel(),), (1,))
