"""Real ranks on this machine, against one process."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from conftest import PROGRAMS
from contradiv import load


@pytest.fixture(autouse=True)
def rows(bits, trees, tmp_path):
    np.save(tmp_path / "bits.npy", bits)
    trees.mask(np.random.default_rng(0).random(trees.shape) < 0.1).to_csv(tmp_path / "trees.csv", index=False)


@pytest.mark.parametrize(
    "run", ["bits.npy --method pcd --chains 101", "bits.npy --method cd", "trees.csv --method pcd"]
)
def test_one_updates_gradient_is_that_of_one_process(run, command, tmp_path):
    train = f"train {run} --experts bernoulli:70 --steps 3 --batch 400 --optimizer sgd --rate 1"
    command.json(f"{train} --epochs 0 -o start")
    assert (
        command.json(f"{train} --epochs 1 -o alone")["updates"]
        == command.json(f"{train} --epochs 1 -o shared", 2)["updates"]
        == 1
    )
    start, alone, shared = (
        np.concatenate([*load(tmp_path / name).arrays().values()], axis=None) for name in ["start", "alone", "shared"]
    )
    assert np.abs(alone - start).max() > 0.01
    assert np.abs(shared - alone).max() < 1e-5


def test_final_likelihoods_agree_and_only_one_rank_speaks(command):
    train = "train bits.npy --experts bernoulli:8 --epochs 300 --valid bits.npy"
    alone, shared = command.json(f"{train} -o alone")["valid"], command.json(f"{train} -o shared", 2)["valid"]
    assert alone["log_likelihood"] > alone["independent_log_likelihood"] + 1
    assert shared["log_likelihood"] == pytest.approx(alone["log_likelihood"], abs=0.03)
    anneal = "eval shared bits.npy --log-z ais"
    assert command.json(anneal, 2) == command.json(anneal)
    assert command.run("train bits.npy -o model --epochs 1", 2).stderr.count("400 rows") == 1
    refused = command.run("train none.npy -o model", 2)
    assert (refused.returncode, refused.stderr.count("none.npy")) == (2, 1)


def test_comm_gives_every_rank_the_commands_model(command, tmp_path):
    script = """
import numpy, contradiv
from mpi4py.MPI import COMM_WORLD as comm
rows = numpy.load("bits.npy")
model = contradiv.ProductOfExperts("bernoulli:8", epochs=20, random_state=0).fit(rows, comm=comm)
model.save(f"rank-{comm.rank}")
assert model.evaluate(rows, log_z="ais", comm=comm) == model.evaluate(rows, log_z="ais")
try:
    model.fit(rows[comm.rank :: 2], comm=comm)
except ValueError as error:
    print(error)
"""
    launch = [PROGRAMS / "mpiexec", "-n", "2", sys.executable, "-m", "mpi4py", "-c", script]
    printed = subprocess.run(launch, cwd=tmp_path, check=True, stdout=subprocess.PIPE, text=True, timeout=120).stdout
    assert printed.count("the ranks have different rows") == 2
    command.json("train bits.npy -o model --experts bernoulli:8 --epochs 20", 2)
    assert len({(tmp_path / name).read_bytes() for name in ["rank-0", "rank-1", "model"]}) == 1


def descendants(process):
    children = [int(child) for child in Path(f"/proc/{process}/task/{process}/children").read_text().split()]
    return [leaf for child in children for leaf in descendants(child) or [child]]


@pytest.mark.skipif(sys.platform != "linux", reason="it finds the ranks in /proc")
@pytest.mark.parametrize("end", [signal.SIGKILL, signal.SIGTERM])
def test_when_one_rank_is_stopped_the_job_ends_and_then_resumes(end, command, tmp_path):
    train = "train bits.npy -o model --experts bernoulli:8 --schedule constant --checkpoint-every 100ms"
    with subprocess.Popen(command.words(f"{train} --epochs 1000000000", 2), cwd=tmp_path) as job:
        try:
            while not (tmp_path / "model.checkpoint").exists():
                assert job.poll() is None
                time.sleep(0.01)
            ranks = descendants(job.pid)
            os.kill(ranks[1], end)
            assert job.wait(timeout=60) != 0 and len(ranks) == 2
        finally:
            job.terminate()
    reached = command.json("info model.checkpoint")["history"][0]["updates"]
    finish = f"{train} --epochs {reached // 4 + 10}"
    assert f"resuming from update {reached}" in command.run(f"{finish} --resume", 2).stderr
    resumed = load(tmp_path / "model").arrays()
    command.json(finish, 2)
    assert np.array_equal(resumed["components_"], load(tmp_path / "model").arrays()["components_"])


def test_a_rank_that_fails_alone_ends_the_job(command, tmp_path):
    first, second = (
        [PROGRAMS / "contradiv", "train", name, "-o", "model", "--mpi"] for name in ["bits.npy", "none.npy"]
    )
    launch = [PROGRAMS / "mpiexec", "-n", "1", *first, ":", "-n", "1", *second]
    done = subprocess.run(launch, cwd=tmp_path, capture_output=True, text=True, timeout=120)
    assert done.returncode != 0 and "rank 1: error: none.npy" in done.stderr
