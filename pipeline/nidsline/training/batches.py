"""Training data that stays where it is, and is indexed one batch at a time."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor


class Batches(ABC):
    """Inputs and targets for the given `positions` in some arrays."""

    def __init__(self, positions: np.ndarray, arrays: Sequence[np.ndarray], device: torch.device) -> None:
        self.positions = positions
        self.arrays = arrays
        self.device = device

    def __len__(self) -> int:
        return len(self.positions)

    @abstractmethod
    def take(self, positions: Tensor) -> tuple[Tensor, Tensor]:
        """The inputs and targets at these positions, on the device."""

    def in_batches(self, size: int, shuffle: bool = False) -> Iterator[tuple[Tensor, Tensor]]:
        positions = torch.from_numpy(self.positions)
        if shuffle:
            positions = positions[torch.randperm(len(self))]
        positions = positions.to(self.device)
        for first, last in pairwise(self.edges(size)):
            yield self.take(positions[first:last])

    def edges(self, size: int) -> list[int]:
        """Where batches start and end. A last single row joins the batch before: batch norm needs two."""
        return [0, *range(size, len(self) - 1, size), len(self)] if len(self) else []


class Rows(Batches):
    """Rows to classify or, without `y`, to reconstruct. `extra` columns are appended batch by batch."""

    def __init__(
        self,
        x: np.ndarray,
        y: np.ndarray | None,
        device: torch.device,
        only: np.ndarray | None = None,
        extra: np.ndarray | None = None,
    ) -> None:
        positions = np.arange(len(x)) if only is None else only
        if y is not None:
            positions = positions[y[positions] >= 0]
        super().__init__(positions, [array for array in (x, y, extra) if array is not None], device)
        self._x = _Resident(x, device)
        self._y = None if y is None else _Resident(y, device)
        self._extra = None if extra is None else _Resident(extra, device)

    def take(self, positions: Tensor) -> tuple[Tensor, Tensor]:
        x = self._x[positions].float()
        if self._extra is not None:
            x = torch.cat([x, self._extra[positions]], dim=1)
        return x, x if self._y is None else self._y[positions].long()


class Windows(Batches):
    """`look_back` rows of `past`, and the `horizon` rows of `future` that follow them.

    No window crosses one of `starts`. Only a batch's windows are ever copied out of the two series.
    """

    def __init__(
        self,
        past: np.ndarray,
        future: np.ndarray,
        starts: Sequence[int],
        device: torch.device,
        *,
        look_back: int,
        horizon: int,
        stride: int = 1,
        limit: int | None = None,
    ) -> None:
        captures = pairwise([*sorted({0, *starts}), len(past)])
        origins = np.concatenate(
            [np.arange(first + look_back, last - horizon + 1, stride) for first, last in captures]
        )
        if limit is not None and len(origins) > limit:
            origins = origins[np.linspace(0, len(origins) - 1, limit).astype(np.int64)]
        super().__init__(origins, [past, future], device)
        self._past, self._future = _Resident(past, device), _Resident(future, device)
        self._behind = torch.arange(-look_back, 0, device=device)
        self._ahead = torch.arange(horizon, device=device)

    def take(self, positions: Tensor) -> tuple[Tensor, Tensor]:
        origins = positions[:, None]
        return self._past[origins + self._behind], self._future[origins + self._ahead]


class _Resident:
    """An array kept on the GPU if it fits there. Otherwise it is read in place, as a memory map can be."""

    def __init__(self, array: np.ndarray, device: torch.device) -> None:
        fits = device.type == "cuda" and array.nbytes < torch.cuda.mem_get_info(device)[0] // 2
        self._values = torch.tensor(array, device=device) if fits else np.asarray(array)

    def __getitem__(self, positions: Tensor) -> Tensor:
        if isinstance(self._values, Tensor):
            return self._values[positions]
        return torch.from_numpy(self._values[positions.cpu().numpy()]).to(positions.device)
