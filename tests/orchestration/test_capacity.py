from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from nidsline.orchestration.jobs import Job
from nidsline.orchestration.runners import Capacity


def job(name="a", root=Path(), command="", **needs):
    return Job(name, root, root, (command,), **needs)


def test_jobs_are_admitted_within_the_cores_memory_and_gpus():
    machine = Capacity(jobs=3, memory=10, gpus=1)
    assert machine.admits(job(memory=4), [job(memory=3), job(memory=3, gpu=True)])
    assert not machine.admits(job(), [job()] * 3)
    assert not machine.admits(job(memory=6), [job(memory=5)])
    assert not machine.admits(job(gpu=True), [job(gpu=True)])
    assert machine.admits(job(memory=99), [])
    assert Capacity(jobs=2).admits(job(gpu=True), [job(gpu=True)])


def test_no_two_trainings_share_a_gpu(tmp_path, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "3,5")
    use = "gpu=$CUDA_VISIBLE_DEVICES; mkdir $gpu && sleep 0.2 && rmdir $gpu && echo $gpu"
    used = []
    with ThreadPoolExecutor(5) as pool:
        list(pool.map(lambda name: job(name, tmp_path, use, gpu=True).run(used.append), "abcde"))
    assert len(used) == 5
    assert set(used) <= {"3", "5"}
