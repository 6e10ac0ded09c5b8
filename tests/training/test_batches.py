import tracemalloc

import numpy as np
import pytest
import torch

from nidsline.training.batches import RowBatches, WindowBatches

CPU = torch.device("cpu")


def counting(rows):
    return np.arange(rows, dtype=np.float32)[:, None]


def taken(data, size, shuffle=False):
    return [data.take(positions) for positions in data.batch_positions(size, shuffle)]


@pytest.mark.parametrize(("rows", "sizes"), [(0, []), (1, [1]), (8, [4, 4]), (9, [4, 5]), (10, [4, 4, 2])])
def test_an_epoch_has_each_row_once_and_no_lone_last_row(rows, sizes):
    batches = taken(RowBatches(counting(rows), np.arange(rows), CPU), 4, shuffle=True)
    assert [len(y) for _, y in batches] == sizes
    assert sorted(label for _, y in batches for label in y.tolist()) == list(range(rows))
    assert all(x[:, 0].tolist() == y.tolist() for x, y in batches)


def test_rows_keep_to_the_subset_and_to_known_classes():
    rows = RowBatches(counting(4), np.array([0, -1, 1, 1]), CPU, only=np.array([1, 2, 3]), extra=-counting(4))
    ((x, y),) = taken(rows, 8)
    assert (x.tolist(), y.tolist()) == ([[2, -2], [3, -3]], [1, 1])


def test_a_memory_map_is_not_copied(tmp_path):
    np.save(tmp_path / "x.npy", np.zeros((20_000, 100), np.float32))
    x = np.load(tmp_path / "x.npy", mmap_mode="r")
    tracemalloc.start()
    rows = RowBatches(x, None, CPU)
    rows.take(rows.batch_positions(32)[0])
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < x.nbytes / 10


def test_windows_never_cross_a_capture():
    windows = WindowBatches(counting(17), -counting(17), (0, 6, 10), CPU, look_back=3, horizon=2)
    ((past, future),) = taken(windows, 99)
    spans = torch.cat([past, -future], dim=1)[:, :, 0].tolist()
    assert spans == [list(range(first, first + 5)) for first in (0, 1, 10, 11, 12)]


def test_a_limit_spreads_windows_over_the_stream():
    windows = WindowBatches(counting(102), counting(102), (0,), CPU, look_back=1, horizon=1, limit=3)
    assert windows.positions.tolist() == [1, 51, 101]
