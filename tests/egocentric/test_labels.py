from dataclasses import replace

import numpy as np
import pytest

from egocentric.people import episode_of
from policy_rig import Driven
from teleop.egocentric import poses
from teleop.egocentric.controllers import Goal
from teleop.egocentric.costs import tracking_cost
from teleop.egocentric.labels import UNITS, direct_actions, generate_labels, replay
from teleop.egocentric.motion import generate_motion
from teleop.egocentric.own_controller import OwnController
from teleop.egocentric.rollouts import NOMINAL, Physics, Rig
from teleop.egocentric.search import Effort, Search
from teleop.egocentric.twist2_controller import Twist2Controller
from teleop.errors import TeleopError
from teleop.human.procedural import Reach, Stand, Turn, Walk
from teleop.paths import default_model
from teleop.retarget.arrays import Z, about, heading, turn
from teleop.robot.assembly import assemble
from teleop.robot.hands import DEX3
from teleop.robot.observation import state_features
from teleop.robot.simulation import Simulation

QUICK = Effort(generations=3, population=2)


@pytest.fixture(scope="module")
def record():
    return generate_motion(episode_of([Reach("right", (0.4, -0.15, 1.1), 1.2, stay=True)]), default_model(), QUICK)


@pytest.fixture(scope="module")
def goal(record):
    return Goal.of_motion(record.qpos, record.grip)


@pytest.fixture(scope="module")
def controller():
    return OwnController(default_model())


@pytest.fixture(scope="module")
def labels(record, controller):
    return generate_labels(record, controller, QUICK)


def assert_meets_the_targets(labels):
    errors = labels.errors
    assert errors["motion_wrist_error_m"] < 0.01
    assert errors["wrist_error_m"] < min(0.02, errors["direct_wrist_error_m"] / 2), errors


def test_optimised_commands_halve_the_wrist_error(labels):
    assert (labels.actions.shape, labels.states.shape) == ((30, 30), (30, 37))
    assert_meets_the_targets(labels)


def test_the_policy_source_replays_the_labels(labels, goal):
    """Its ticks fall a little differently from the search's, so the two agree only to millimetres."""
    loop, actions = Driven(lambda seen: labels.actions[seen["frame_index"] :]), labels.actions
    simulation = Simulation(assemble(None, dex3=True).compile())
    super(Driven, loop).__init__(loop.policy.network, simulation)
    qpos = []
    while len(qpos) <= 2 * len(actions):
        simulation.data.ctrl[29:] = DEX3.positions(loop.command.grip).ravel()
        (state,) = loop.run(0.02)
        if qpos or loop.modes[-1] == "engaged":
            qpos.append(np.r_[state.pelvis_m, state.orientation_wxyz, state.joint_rad])
        assert loop.time_s < 10, loop.said
    ends = poses.end_poses(poses.link_poses(np.array(qpos[::2])))
    yaw = about(Z, np.diff(heading(np.array([ends[0, 0, 3:], goal.ends[0, 0, 3:]]))))
    wrists_m = turn(yaw, ends[:, 1:, :3] - ends[0, 0, :3] * (1, 1, 0)) + goal.ends[0, 0, :3] * (1, 1, 0)
    error_m = np.linalg.norm(wrists_m - goal.ends[:, 1:, :3], axis=-1).mean()
    assert error_m == pytest.approx(labels.errors["wrist_error_m"], abs=0.007)


def test_states_are_those_before_each_action(labels, goal, controller):
    assert np.array_equal(labels.states, state_features(replay(controller, goal, labels.actions).states[:-1:2]))


def test_rewinding_and_other_physics_leave_no_trace(goal, controller):
    short = Goal(goal.ends[:13], goal.grip[:13], goal.qpos[:13])
    rig = Rig(controller, [NOMINAL, Physics(gains=0.9, hand_kg=0.3)])
    actions, trace = Search(rig, short, UNITS, Effort(1, 2)).run()
    assert np.array_equal(replay(controller, short, actions).qpos, trace.qpos)


def test_a_violation_costs_more_than_any_error_of_tracking(goal, controller):
    trace, none = replay(controller, goal, direct_actions(controller, goal)), np.zeros(1)
    first = replace(trace, **{name: getattr(trace, name)[1:] for name in ("states", "qpos", "target_rad", "overlap_m")})
    astray = replace(first, qpos=first.qpos + 0.05 * np.eye(36)[0])
    pressing = replace(first, overlap_m=np.r_[0.02, first.overlap_m[1:]])
    assert tracking_cost(astray, goal, 0, none, UNITS) < tracking_cost(pressing, goal, 0, none, UNITS)


def test_a_motion_that_the_runtime_would_refuse_says_so(record, controller):
    with pytest.raises(TeleopError, match="refuse its actions: the head is too low"):
        generate_labels(replace(record, qpos=record.qpos - np.eye(36)[2]), controller, QUICK)


def test_twist2_labels_the_same_record(record, outside_data):
    labels = generate_labels(record, Twist2Controller(outside_data / "peers" / "twist2.onnx"), QUICK)
    assert labels.actions.shape == (30, 37)
    assert_meets_the_targets(labels)


@pytest.mark.slow
def test_a_walk_with_a_turn_meets_the_targets(controller):
    episode = episode_of([Stand(0.4), Walk(1.0), Turn(1.2), Reach("left", (0.45, 0.15, 1.2), 2.0)], 1.65, yaw_rad=-2)
    assert_meets_the_targets(generate_labels(generate_motion(episode, default_model()), controller))
