"""Training data that stays where it is, and is indexed one batch at a time."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor


class BatchSource(ABC):
    """Inputs and targets for the given `positions` in some arrays."""

    def __init__(self, positions: np.ndarray, arrays: Sequence[np.ndarray], device: torch.device) -> None:
        self.positions = positions
        self.arrays = arrays
        self.device = device
        needed = sum(array.nbytes for array in arrays)
        self.on_gpu = device.type == "cuda" and needed < torch.cuda.mem_get_info(device)[0] // 2

    def __len__(self) -> int:
        return len(self.positions)

    @abstractmethod
    def take(self, positions: Tensor) -> tuple[Tensor, Tensor]:
        """The inputs and targets at these positions, on the device."""

    def batch_positions(self, size: int, shuffle: bool = False) -> Sequence[Tensor]:
        """Each batch's positions. A last single row joins the batch before: batch norm needs two."""
        positions = torch.from_numpy(self.positions)
        if shuffle:
            positions = positions[torch.randperm(len(self))]
        starts = list(range(size, len(self) - 1, size))
        return positions.to(self.device).tensor_split(starts) if len(self) else []

    def reader(self, array: np.ndarray) -> Callable[[Tensor], Tensor]:
        """Gives rows by position: from a copy on the GPU if all fits there, or else from the memory map."""
        if self.on_gpu:
            return torch.tensor(array, device=self.device).__getitem__
        values = np.asarray(array)
        return lambda positions: torch.from_numpy(values[positions.cpu().numpy()]).to(self.device)


class RowBatches(BatchSource):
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
        self._x = self.reader(x)
        self._y = None if y is None else self.reader(y)
        self._extra = None if extra is None else self.reader(extra)

    def take(self, positions: Tensor) -> tuple[Tensor, Tensor]:
        x = self._x(positions).float()
        if self._extra is not None:
            x = torch.cat([x, self._extra(positions)], dim=1)
        return x, x if self._y is None else self._y(positions).long()


class WindowBatches(BatchSource):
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
        self._past, self._future = self.reader(past), self.reader(future)
        self._behind = torch.arange(-look_back, 0, device=device)
        self._ahead = torch.arange(horizon, device=device)

    def take(self, positions: Tensor) -> tuple[Tensor, Tensor]:
        origins = positions[:, None]
        return self._past(origins + self._behind), self._future(origins + self._ahead)
