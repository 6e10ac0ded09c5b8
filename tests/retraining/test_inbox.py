import os

from nidsline.retraining import inbox
from retraining.traffic import drop


def test_files_come_in_order_of_arrival_and_unfinished_ones_wait(tmp_path, monkeypatch):
    for second, name in enumerate(("b.csv", "a.csv", "c.csv.part", ".hidden", "growing.csv")):
        os.utime(drop(tmp_path, name, name.encode()), (second, second))
    monkeypatch.setattr(inbox.time, "sleep", lambda seconds: (tmp_path / "growing.csv").write_text("more"))
    found, waiting = inbox.arrivals(tmp_path)
    assert [arrival.name for arrival in found] == ["b.csv", "a.csv"]
    assert waiting == dict.fromkeys(("c.csv.part", "growing.csv"), inbox.BEING_WRITTEN)
