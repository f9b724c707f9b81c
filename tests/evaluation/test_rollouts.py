"""Rollouts in physics, and what each condition does to them."""

from dataclasses import replace

import numpy as np
import pytest

from teleop.control.modes import Mode
from teleop.errors import TeleopError
from teleop.evaluation.closed_loop import DelayedLink
from teleop.evaluation.conditions import Condition
from teleop.evaluation.disturbances import Disturbances
from teleop.evaluation.drivers import Contender, driver_for
from teleop.evaluation.feel import still_stretches
from teleop.evaluation.poses import Poses
from teleop.evaluation.rollout import roll_out
from teleop.evaluation.scoring import Job, Trial, score
from teleop.evaluation.stretches import Stretch, cut
from teleop.evaluation.twist2 import Twist2, parse_peer
from teleop.human.descriptor_layout import HEIGHT, Descriptor, points_of
from teleop.human.procedural import Walk, Wave, compose
from teleop.human.skeleton import HEAD, SEGMENT, WRISTS
from teleop.paths import default_model
from teleop.retarget import arrays, retarget
from teleop.robot import g1
from teleop.robot.simulation import Simulation

OURS = Contender("ours", default_model())


@pytest.fixture(scope="module")
def wave():
    return cut("wave", compose([Wave("right", 3)], fps=50))[0]


def scored(stretch, contender=OURS, seed=0, **condition):
    return score(Job(stretch, (Trial.of(contender, Condition(**condition)),), seed))[0]


def corrupted(wave, **condition):
    disturbances = Disturbances(Condition(**condition), wave, 0)
    cues = [Descriptor(values=1, mask=1) for _ in range(wave.clip.frames)]
    for tick, cue in enumerate(cues):
        disturbances.corrupt(cue, tick)
    return np.array([cue.values for cue in cues]), np.array([cue.mask for cue in cues])


@pytest.mark.parametrize("rig", ["full", "three"])
def test_it_follows_from_the_first_tick_wherever_the_operator_stands(rig):
    clip, turn = compose([Walk(1.0)], fps=50), arrays.about(arrays.Z, np.array(2.5))
    positions_m = arrays.turn(turn, clip.positions_m) + np.array([3, -2, 0])
    clip = replace(clip, positions_m=positions_m, orientations_wxyz=arrays.compose(turn, clip.orientations_wxyz))
    driver, reference, modes = driver_for(OURS, Condition()), Poses(retarget(clip).qpos), set()
    disturbances = Disturbances(Condition(rig), Stretch("walk", 0, clip), 0)
    run = roll_out(driver, clip, reference, disturbances, after_tick=lambda _: modes.add(driver.loop.mode))
    assert run.succeeded and modes == {Mode.ENGAGED}
    assert np.linalg.norm(run.robot.qpos[:, :3] - reference.qpos[:, :3], axis=1).max() < 0.3


def test_a_rollout_depends_on_its_seed_and_not_on_the_one_before(wave):
    first = scored(wave, noise=0.2)
    assert not scored(wave, rig="three", push=5, delay=100).succeeded
    assert scored(wave, noise=0.2) == first != scored(wave, noise=0.2, seed=1)


def test_every_condition_reaches_the_robot(wave):
    clean = scored(wave).errors
    for condition in ({"noise": 0.3}, {"dropout": 0.5}, {"drift": 0.5}, {"bias": 0.3}, {"push": 1}, {"payload": 3}):
        assert scored(wave, **condition).errors["wrist_world_m"] > 1.1 * clean["wrist_world_m"], condition
    assert scored(wave, points=3).errors["mpjpe"] != clean["mpjpe"]
    assert scored(wave, delay=25).errors["lag_ms"] > clean["lag_ms"]


@pytest.mark.parametrize("first_tick", [0, 40])
def test_a_pose_that_the_runtime_refuses_is_scored_as_a_pause(wave, first_tick):
    turns = wave.clip.orientations_wxyz.copy()
    turns[first_tick:, SEGMENT["head"]] = 0, 1, 0, 0  # upside down
    found = scored(replace(wave, clip=replace(wave.clip, orientations_wxyz=turns)))
    assert found.paused and found.succeeded and found.errors["palm"] > 2 * scored(wave).errors["palm"]


def test_noise_and_dropout_have_the_stated_size(wave):
    values, _ = corrupted(wave, noise=0.3)
    assert values[:, 13:52].std() == pytest.approx(0.3, rel=0.05) and (np.delete(values, np.s_[13:52], 1) == 1).all()
    assert (corrupted(wave, dropout=0.25)[0] == 0).mean() == pytest.approx(0.25, abs=0.02)


def test_drift_moves_every_height_together(wave):
    for values in corrupted(wave, drift=0.2)[0]:
        assert points_of(values) == pytest.approx(np.tile([1, 1, values[HEIGHT]], (13, 1))) and values[HEIGHT] != 1


@pytest.mark.parametrize("count", range(3, 14))
def test_hidden_points_are_zero_and_never_the_head_or_wrists(wave, count):
    values, masks = corrupted(wave, points=count, noise=0.1)
    seen = masks[0, :-1] > 0
    assert (masks == masks[0]).all() and seen.sum() == count and seen[[HEAD, WRISTS, WRISTS + 1]].all()
    assert (points_of(values[-1]).any(1) == seen).all()


def test_initial_bias_has_its_size_and_keeps_the_feet_on_the_floor(wave):
    reference = Poses(retarget(wave.clip).qpos)
    qpos = Disturbances(Condition(bias=0.3), wave, 0).first_pose(reference)
    off = qpos - reference.qpos[0]
    assert [np.hypot(*off[:2]), np.median(abs(off[7:]))] == pytest.approx([0.3, 0.3])
    assert 2 * np.arccos(abs(qpos[3:7] @ reference.qpos[0, 3:7])) == pytest.approx(0.3, abs=1e-4)
    assert Poses(np.stack([qpos, qpos])).soles_m()[..., 2].min() == pytest.approx(0.005, abs=0.005)


def test_a_payload_weighs_on_both_hands():
    bare_kg, laden_kg = (driver_for(OURS, Condition(payload=kg)).simulation.model.body_mass.sum() for kg in (0.0, 3))
    assert laden_kg - bare_kg == pytest.approx(6)


@pytest.mark.parametrize("delay_ms", [0, 5, 20, 45])
def test_a_target_reaches_the_servos_after_the_delay(delay_ms, monkeypatch):
    simulation, arrivals_s = Simulation(), []
    monkeypatch.setattr(simulation, "aim", lambda _: arrivals_s.append(simulation.data.time))
    link = DelayedLink(simulation, delay_ms / 1000)
    times_s = [link.tick(g1.DEFAULT_POSE_RAD).time_s for _ in range(4)]
    assert times_s == pytest.approx([0.02, 0.04, 0.06, 0.08])
    assert arrivals_s[:2] == pytest.approx([delay_ms / 1000, 0.02 + delay_ms / 1000])


def test_twist2_follows_a_retargeting_and_feels_the_noise(wave, outside_data):
    peer = Contender("peer", parse_peer(f"twist2:{outside_data}/peers/twist2.onnx"), is_peer=True)
    clean = scored(wave, peer)
    assert clean.succeeded and clean.errors["palm"] < 0.06
    assert scored(wave, peer, noise=0.1).errors["palm"] > 1.5 * clean.errors["palm"]
    assert scored(wave, peer, rig="three") == clean


def test_another_network_is_not_taken_for_twist2():
    with pytest.raises(TeleopError, match="not TWIST2's policy"):
        Twist2(default_model())


def test_revisions_hands_and_aids_change_the_rollout(wave):
    old, new = (driver_for(OURS, Condition(revision=revision)).simulation.model for revision in (5, 15))
    assert [model.actuator("left_hip_pitch_joint").forcerange[1] for model in (old, new)] == [88, 139]
    plain = scored(wave, rig="three")
    for condition in ({"revision": 15}, {"hands": "dex3"}, {"unaided": True}):
        other = scored(wave, rig="three", **condition)
        assert other.succeeded and 0 < abs(other.errors["palm"] - plain.errors["palm"]) < 0.03


def test_the_coached_model_keeps_still_on_a_link_that_shakes_the_default():
    coached = Contender("coached", default_model().with_name("g1-coached.onnx"))
    trials = tuple(Trial(contender, Condition(delay=40)) for contender in (OURS, coached))
    runs = [score(Job(still, trials, 0, still=True)) for still in still_stretches()]
    default_mm, coached_mm = np.max([[one.errors["jitter_mm"] for one in run] for run in runs], axis=0)
    assert coached_mm < 2 < default_mm
