"""Whole runs, through the command line."""

import json
import socket
import subprocess
import sys
import time

import numpy as np
import pytest
import torch
from msgspec.structs import replace
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from teleop.cli.main import main
from teleop.control.modes import Mode, Request
from teleop.control.network import Network
from teleop.evaluation.closed_loop import ClosedLoop
from teleop.human.descriptor_layout import HANDS, POINTS_AT
from teleop.human.playback import Playback
from teleop.human.procedural import Reach, Squat, Stand, Walk, compose
from teleop.training.checkpoint import Checkpoint
from teleop.training.networks import Networks
from teleop.training.ppo import advantages
from teleop.training.prior import lagged
from teleop.training.recipe_file import load_recipe
from teleop.training.run import STAGES
from teleop.training.stage import Workshop
from teleop.training.supervised import PriorStage
from teleop.training.task import Task
from teleop.training.team import Team
from teleop.training.tensors import Batch

CPU = torch.device("cpu")


def settings(*changes):
    return [word for change in changes for word in ("--set", change)]


BRIEF = settings("envs=8", "cpu_envs=8", "horizon=4", "library.procedural=1", *(f"{s}.samples=128" for s in STAGES))


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("smoke")
    torch.set_num_threads(1)
    # Its samples end each stage, however slow the machine is.
    assert main(["train", "smoke", "-o", str(folder), "--device", "cpu", "--minutes", "1000"]) == 0
    return folder


@pytest.fixture(scope="module")
def trained(run, smoke):
    networks = Networks(smoke.networks)
    Checkpoint.load(run).give_to(networks, smoke.networks)
    return networks.requires_grad_(False)


def logged(run, stage, name):
    events = EventAccumulator(str(run / "tensorboard" / stage)).Reload()
    return np.array([event.value for event in events.Scalars(f"{stage}/{name}")])


def test_the_smoke_recipe_ends_in_a_model_that_the_runtime_runs(run):
    loop = ClosedLoop(Network(run / "student.onnx"))
    loop.tick()
    assert np.isfinite(loop.command.target_rad).all()
    assert Checkpoint.load(run).run["progress"]["finished"] == list(STAGES)
    assert load_recipe(str(run / "recipe.yaml")).envs == 64


def return_of(teacher, recipe, motions, steps):
    """Of each robot's first episode. The noise is always the same, so that only a better mean can raise it."""
    torch.manual_seed(1)
    task, total, playing = Task(motions, recipe, Batch(64, CPU), student=False), 0, torch.ones(64)
    with torch.no_grad():
        for _ in range(steps):
            task.step(teacher.target_rad(task.privileged) + 0.3 * teacher.scale_rad * torch.randn(64, 29))
            total += (playing * task.reward).mean().item()
            playing *= ~(task.fell | task.ended)
    return total


def returns_before_and_after(recipe, motions, iterations, steps, arm_error=0.0):
    networks = Networks(recipe.networks)
    networks.teacher.head.bias.data[15:29] = arm_error
    stage = STAGES["teacher"](Workshop(recipe, networks, motions, Team("cpu")), recipe.teacher)
    before = return_of(networks.teacher, recipe, motions, steps)
    for stage.iteration in range(iterations):
        stage.iterate(stage.iteration / iterations)
    after = return_of(networks.teacher, recipe, motions, steps)
    print(before, after)
    return before, after


def test_ppo_raises_the_return(smoke, motions):
    """Balance takes minutes to learn, but arms that start out wrong are mended in seconds."""
    settings = replace(smoke.teacher, gamma=0.8, std=(0.4, 0.4))
    recipe = replace(smoke, rewards={"joints": 5.0, "hand_turns": 5.0}, teacher=settings)
    before, after = returns_before_and_after(recipe, motions, 28, 25, arm_error=0.5)
    assert after > 1.1 * before


@pytest.mark.slow
@pytest.mark.timeout(1800)
def test_ppo_raises_the_return_of_the_whole_task(smoke, motions):
    before, after = returns_before_and_after(smoke, motions, 200, 200)
    assert after > 1.1 * before


def test_the_experts_stay_balanced(run):
    assert logged(run, "teacher", "top_expert")[-5:].max() < 0.33  # an even share is 0.25, and a collapse 0.5


def test_the_codebook_recovers_masked_and_noisy_poses(run, trained, motions):
    recipe = load_recipe("smoke", ["cpu_envs=512"])
    stage = PriorStage(Workshop(recipe, trained, motions, Team("cpu")), recipe.prior)
    stage.collect()
    rig, prior = stage.rig, trained.prior
    estimate = prior.estimate(lagged(rig.history), rig.mask)

    def miss_m(values, chosen):
        return (values - rig.truth[:, 0])[:, POINTS_AT:HANDS].view(-1, 13, 3).norm(dim=2)[chosen].mean()

    seen = rig.mask[:, :-1] > 0
    for chosen, share in ((~seen, 0.25), (seen & (rig.noise_m > 0.1)[:, None], 0.5)):
        for values in (estimate.prototype, estimate.recovered):
            assert miss_m(values * prior.unit + prior.centre, chosen) < share * miss_m(rig.history[:, 0], chosen)
    average = rig.truth[:, 0].mean(0)
    assert miss_m(estimate.prototype * prior.unit + prior.centre, ~seen) < 0.9 * miss_m(average, ~seen)
    assert logged(run, "prior", "top_code")[-1] < 0.9


def test_distillation_lowers_the_action_error(run):
    errors_rad = logged(run, "distil", "action_error_rad")
    assert errors_rad[-1] < 0.7 * errors_rad[0]


def test_a_fall_ends_the_return_and_a_time_limit_does_not():
    rewards, values, no = torch.ones(3, 1), torch.full((4, 1), 10.0), torch.zeros(3, 1, dtype=torch.bool)
    middle = torch.tensor([[False], [True], [False]])
    torch.testing.assert_close(advantages(rewards, values, no, middle, 0.9, 0.5), torch.zeros(3, 1))
    torch.testing.assert_close(advantages(rewards, values, middle, no, 0.9, 0.5)[:, 0], torch.tensor([-4.05, -9, 0]))


def test_a_finished_run_exports_again_and_refuses_another_recipe(run, tmp_path, capsys):
    before = (run / "checkpoint.npz").read_bytes()
    assert main(["train", "smoke", "-o", str(run), "--minutes", "1000", "--set", "robot.hand_kg=1"]) == 1
    assert "robot.hand_kg was 0.0 and is now 1.0" in capsys.readouterr().err
    assert (run / "checkpoint.npz").read_bytes() == before
    assert main(["export", str(run / "student.npz"), "-o", str(tmp_path / "float.onnx"), "--float", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["target_rms_error_rad"] < 0.002


def test_a_killed_run_resumes(tmp_path, capsys):
    command = ["train", "smoke", "-o", str(tmp_path), *BRIEF, *settings("checkpoint_seconds=0", "teacher.samples=960")]
    with subprocess.Popen([sys.executable, "-m", "teleop", *command], stderr=subprocess.DEVNULL) as process:
        while not (tmp_path / "checkpoint.npz").exists():
            assert process.poll() is None
            time.sleep(0.005)
        process.kill()
    killed = Checkpoint.load(tmp_path)
    iteration = killed.run["progress"]["iteration"]
    assert killed.tensors["stage.policy.0.step"] == 8 * iteration > 0
    assert main(command) == 0
    lines = capsys.readouterr().err
    assert "teacher stage resumes" in lines and f" {32 * (iteration + 1)} samples" in lines
    assert len(logged(tmp_path, "teacher", "reward")) <= 30
    Network(tmp_path / "student.onnx")


RANK = """
import sys, torch
from pathlib import Path
from teleop.training.recipe_file import load_recipe
from teleop.training.run import Job, Run
from teleop.training.team import Team

team, folder = Team("cpu"), Path(sys.argv[1])
run = Run(Job(load_recipe("smoke", sys.argv[3::2]), folder), team)
first = run.networks.actor.head.weight.detach().clone()
run.train()
state = run.networks.state_dict() | {"moved": run.networks.actor.head.weight.detach() - first}
torch.save({"state": state, "seed": torch.initial_seed()}, folder / f"rank{team.rank}")
team.close()
"""


def test_two_ranks_stay_in_step(tmp_path):
    (tmp_path / "rank.py").write_text(RANK)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1"]
    command = [*torchrun, f"--master-port={port}", tmp_path / "rank.py", tmp_path, *BRIEF]
    subprocess.run(["env", "GLOO_SOCKET_IFNAME=lo", *command], check=True)
    first, second = (torch.load(tmp_path / f"rank{rank}") for rank in range(2))
    torch.testing.assert_close(first["state"], second["state"], rtol=0, atol=0)
    assert first["state"]["moved"].any() and first["seed"] != second["seed"]
    assert len(logged(tmp_path, "teacher", "reward")) == 2  # each iteration has both ranks' samples


@pytest.mark.slow
@pytest.mark.timeout(3600)
def test_a_warm_start_still_stands_and_follows(shipped_checkpoint, tmp_path):
    changes = settings("library.passes=1", "student.critic_warm_up=8", "student.samples=100000")
    assert main(["train", "default", "-o", str(tmp_path), "--init", str(shipped_checkpoint), *changes]) == 0
    assert logged(tmp_path, "student", "kl").min() > 0
    playback = Playback(
        compose([Stand(3.0), Walk(1.5), Squat(0.3), Reach("left", (0.4, 0.3, 1.4), stay=True), Stand()])
    )
    loop = ClosedLoop(Network(tmp_path / "student.onnx"))
    while loop.time_s < playback.clip.seconds:
        loop.send(playback.sample(loop.time_s))
        if loop.time_s > 0.2 and not loop.mode.follows:
            loop.request(Request.ENGAGE)
        loop.tick()
        assert loop.state.pelvis_m[2] > 0.35
    assert loop.mode is Mode.ENGAGED
    wrist_m = playback.sample(loop.time_s).points_m[11] * playback.clip.scale_to_robot
    assert np.linalg.norm(loop.simulation.landmark_m("left_wrist") - wrist_m) < 0.15
