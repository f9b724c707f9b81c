"""The retargeter beside mink, as WARP's MINK-EF and MINK-TE baselines. docs/retargeting.md gives the method.

python benchmarks/retarget.py FILES_OR_FOLDERS [--index INDEX.csv --split held-out]
"""

import argparse
import csv
import json
import time
import tracemalloc
from dataclasses import replace
from pathlib import Path

import mink
import mujoco
import numpy as np
from scipy.spatial.transform import Rotation
from tqdm import tqdm

from teleop.human.formats import find_motion_files, read_clip
from teleop.retarget import retarget
from teleop.retarget.geometry import ARMS, HINGE, TOE_M, geometry
from teleop.retarget.motion import targets_of
from teleop.robot import g1
from teleop.robot.mujoco_model import COLLISION_GROUP, build_model, build_spec

MODEL = build_model()
SIDES = ("left", "right")
RANGE_RAD = MODEL.jnt_range[1:]
# A reachable pose leaves this much room to every limit, to a straight elbow and to the rest of the body.
ROOM_RAD, ROOM_BEND_RAD, ROOM_M = 0.1, 0.6, 0.02
SEARCH_STARTS, SEARCH_STEPS, FOUND = 12, 40, 1e-6
MINK_STEPS, MINK_SETTLED_RAD = 10, 2e-3


class Mink:
    """Warm-started differential IK with joint and collision limits, stepped until it settles."""

    def __init__(self, *, torso_and_elbows, palms=True, steps=MINK_STEPS):
        def task(name, kind, place, turn):
            return mink.FrameTask(name, kind, position_cost=place, orientation_cost=turn, lm_damping=1.0)

        self.steps, self.configuration = steps, mink.Configuration(MODEL)
        self.tips = [task(link, "body", 100, 10) for link in g1.FOOT_LINKS]
        self.tips += [task(f"{side}_palm", "site", 20, 2) for side in SIDES if palms]
        self.trunk = [task("pelvis", "body", 50, 10)]
        self.elbows = []
        if torso_and_elbows:
            self.trunk.append(task("torso_link", "body", 0, 5))
            self.elbows = [task(f"{side}_elbow_link", "body", 2, 0) for side in SIDES]
        self.posture = mink.PostureTask(MODEL, cost=0.1)
        self.posture.set_target(np.r_[MODEL.qpos0[:7], g1.DEFAULT_POSE_RAD])
        pairs = [([first], [second]) for first, second in colliding_pairs()]
        collisions = mink.CollisionAvoidanceLimit(
            MODEL, pairs, minimum_distance_from_collisions=0.01, collision_detection_distance=0.08
        )
        # Short steps, or a limb passes through the body between two checks.
        short_steps = mink.VelocityLimit(MODEL, dict.fromkeys(g1.JOINT_NAMES, max(0.15, 0.7 / steps)))
        self.limits = [mink.ConfigurationLimit(MODEL), short_steps, *([collisions] if palms else [])]

    def solve(self, clip, targets):
        elbows_m = clip.positions_m[:, 18:20] * clip.scale_to_robot
        elbows_m[..., 2] += wrist_lift_m(clip, targets)[:, None]
        tips_m = targets.tips_m.copy()
        tips_m[:, :2] -= rotation(targets.tip_turns[:, :2]).apply(TOE_M).reshape(-1, 2, 3)
        tips, trunk = np.concatenate([targets.tip_turns, tips_m], -1), np.roll(targets.trunk_poses, 4, -1)
        start_rad = g1.DEFAULT_POSE_RAD * [3 if "shoulder_roll" in name else 1 for name in g1.JOINT_NAMES]
        self.configuration.update(np.r_[targets.trunk_poses[0, 0], start_rad])  # with the hands clear of the hips
        qpos = np.zeros((clip.frames, MODEL.nq))
        for frame in range(clip.frames):
            for task, pose in (
                *zip(self.tips, tips[frame], strict=False),
                *zip(self.trunk, trunk[frame], strict=False),
            ):
                task.set_target(mink.SE3(pose))
            for task, elbow_m in zip(self.elbows, elbows_m[frame], strict=False):
                task.set_target(mink.SE3.from_translation(elbow_m))
            qpos[frame] = self.settle(self.steps if frame else 100)
        return qpos

    def settle(self, steps):
        tasks = [*self.tips, *self.trunk, *self.elbows, self.posture]
        for _ in range(steps):
            # mink's collision bound holds for the step only when the step lasts one second.
            move = mink.solve_ik(self.configuration, tasks, 1.0, "daqp", damping=0.5, limits=self.limits)
            self.configuration.integrate_inplace(move, 1.0)
            if abs(move).max() < MINK_SETTLED_RAD:
                break
        return self.configuration.q


def rotation(turns):
    return Rotation.from_quat(turns.reshape(-1, 4), scalar_first=True)


def wrist_lift_m(clip, targets):
    """How far the clip was moved to stand on the robot's floor."""
    to_palm_m = rotation(targets.tip_turns[:, 2]).apply(geometry().limbs["end_to_tip_m"][2])
    return targets.tips_m[:, 2, 2] - to_palm_m[:, 2] - clip.positions_m[:, 20, 2] * clip.scale_to_robot


def padded_model(margin_m):
    spec = build_spec()
    for geom in spec.geoms:
        geom.margin = margin_m / 2
    return spec.compile()


def colliding_pairs():
    """Every pair of the robot's capsules that the simulator tests, less a limb's own neighbours."""
    model = padded_model(10.0)
    data = mujoco.MjData(model)
    mujoco.mj_fwdPosition(model, data)
    return sorted({(int(a), int(b)) for a, b in data.contact.geom if model.geom_group[[a, b]].min() == COLLISION_GROUP})


def arm_kinematics(limb, angles_rad):
    """In the torso, for many arms at once: the palm's place and axes, and the Jacobian."""
    origin_m, axes, joints = np.zeros((len(angles_rad), 3)), np.eye(3), []
    for offset_m, mount, axis, angle_rad in zip(
        limb["offset_m"], limb["mount"], limb["axis"], angles_rad.T, strict=True
    ):
        origin_m, spin = origin_m + axes @ offset_m, np.cross(np.eye(3), axis)
        own = (
            np.eye(3) + np.sin(angle_rad)[:, None, None] * spin + (1 - np.cos(angle_rad))[:, None, None] * (spin @ spin)
        )
        axes = axes @ rotation(mount).as_matrix() @ own
        joints.append((origin_m, axes @ axis))
    palm_m = origin_m + axes @ limb["tip_m"]
    columns = [np.hstack([np.cross(axis, palm_m - at_m), 0.1 * axis]) for at_m, axis in joints]
    return palm_m, axes, np.stack(columns, -1)


def search_arm(limb, goals_m, goal_axes, room, starts):
    """Damped least squares from random starts, sharing no code with the solver. Goals × starts: angles, misses."""
    low, high = (RANGE_RAD[limb["first"] :][:7] + room * np.array([ROOM_RAD, -ROOM_RAD])).T
    high[HINGE] = limb["straight_rad"] - ROOM_BEND_RAD if room else high[HINGE]
    goals_m, goal_axes = np.repeat(goals_m, starts, 0), np.repeat(goal_axes, starts, 0)
    angles_rad = np.clip(np.random.default_rng(0).normal(0, 0.8, (len(goals_m), 7)), low, high)
    misses, busy = np.zeros(len(goals_m)), np.arange(len(goals_m))
    for _ in range(SEARCH_STEPS):
        now_rad = angles_rad[busy]
        palm_m, axes, jacobian = arm_kinematics(limb, now_rad)
        misses[busy] = np.linalg.norm(goals_m[busy] - palm_m, axis=1) + 0.1 * abs(axes - goal_axes[busy]).max((1, 2))
        error = np.hstack([goals_m[busy] - palm_m, 0.05 * np.cross(axes, goal_axes[busy], axis=1).sum(2)])
        downhill = np.einsum("nij,ni->nj", jacobian, error)
        jacobian *= ~((now_rad <= low) & (downhill < 0) | (now_rad >= high) & (downhill > 0))[:, None]
        damping = (1e-7 + 0.3 * (error**2).sum(1))[:, None, None] * np.eye(6)
        move = jacobian.mT @ np.linalg.solve(jacobian @ jacobian.mT + damping, error[..., None])
        angles_rad[busy] = np.clip(now_rad + move[..., 0], low, high)
        busy = busy[misses[busy] > FOUND]
    return angles_rad.reshape(-1, starts, 7), misses.reshape(-1, starts)


def arm_candidates(targets, side, room):
    """For each frame, arms that put the palm on its target or, failing that, as near as any; and whether they do."""
    limb, into_torso = geometry().limbs[ARMS][side], rotation(targets.trunk_poses[:, 1, 3:]).inv()
    goals_m = into_torso.apply(targets.tips_m[:, 2 + side] - targets.trunk_poses[:, 1, :3])
    goal_axes = (into_torso * rotation(targets.tip_turns[:, 2 + side])).as_matrix()
    angles_rad, misses = (
        np.repeat(part, SEARCH_STARTS // 2, 1) for part in search_arm(limb, goals_m, goal_axes, room, 2)
    )
    last_joint_m = goals_m - goal_axes @ limb["tip_m"] - limb["offset_m"][0]
    near = np.linalg.norm(last_joint_m, axis=1) < np.linalg.norm(limb["offset_m"][1:], axis=1).sum()
    angles_rad[near], misses[near] = search_arm(limb, goals_m[near], goal_axes[near], room, SEARCH_STARTS)
    chosen = np.where(misses < FOUND, np.arange(SEARCH_STARTS), misses.argmin(1)[:, None])
    return np.take_along_axis(angles_rad, chosen[..., None], 1), misses.min(1) < FOUND


def reachable(targets, legs_qpos, room):
    """Frames × 2: some arm puts the palm on its target, clear of the trunk, the other arm and the legs as given."""
    model = padded_model(room * ROOM_M)
    data, answer = mujoco.MjData(model), np.zeros((len(legs_qpos), 2), bool)
    (left_rad, left_found), (right_rad, right_found) = (arm_candidates(targets, side, room) for side in range(2))
    found, body = (
        np.c_[left_found, right_found],
        np.c_[targets.trunk_poses[:, 0], legs_qpos[:, 7:19], targets.waist_rad],
    )
    in_arms = [
        np.isin(model.geom_bodyid, model.jnt_bodyid[1 + first :][:7]) for first in geometry().limbs["first"][ARMS]
    ]
    for frame in np.flatnonzero(found.any(1)):
        for start in range(SEARCH_STARTS):
            data.qpos = np.concatenate([body[frame], left_rad[frame, start], right_rad[frame, start]])
            mujoco.mj_kinematics(model, data)
            mujoco.mj_collision(model, data)
            answer[frame] |= found[frame] & [not (arm[data.contact.geom].sum(1) == 1).any() for arm in in_arms]
            if (answer[frame] == found[frame]).all():
                break
    return answer


def measure(qpos, targets, fps):
    """A row a frame for each quantity, from MuJoCo's own kinematics and collisions."""
    data, rows = mujoco.MjData(MODEL), []
    palms, feet = [MODEL.site(f"{side}_palm").id for side in SIDES], [MODEL.body(link).id for link in g1.FOOT_LINKS]
    floor = MODEL.geom("floor").id
    for data.qpos in qpos:
        mujoco.mj_kinematics(MODEL, data)
        mujoco.mj_collision(MODEL, data)
        soles_m = data.xpos[feet, None] + g1.SOLE_CORNERS_M @ data.xmat[feet].reshape(2, 3, 3).transpose(0, 2, 1)
        rows.append((data.site_xpos[palms], data.site_xmat[palms], soles_m, (data.contact.geom != floor).all(1).any()))
    palms_m, palm_axes, soles_m, collides = map(np.array, zip(*rows, strict=True))
    off = Rotation.from_matrix(palm_axes.reshape(-1, 3, 3)) * rotation(targets.tip_turns[:, ARMS]).inv()
    slides_m = np.linalg.norm(np.diff(soles_m[..., :2], axis=0), axis=-1).min(-1)  # a rolling foot keeps a corner still
    return {
        "palm_mm": 1000 * np.linalg.norm(palms_m - targets.tips_m[:, ARMS], axis=-1),
        "palm_deg": np.degrees(off.magnitude()).reshape(-1, 2),
        "past_limit": ((qpos[:, 7:] < RANGE_RAD[:, 0] - 1e-6) | (qpos[:, 7:] > RANGE_RAD[:, 1] + 1e-6)).any(1),
        "collides": collides,
        "slide_mm_s": 1000 * fps * slides_m[targets.contacts[1:] & targets.contacts[:-1]],
        "sunk_mm": 1000 * np.maximum(-soles_m[..., 2].min((1, 2)), 0),
        "jerk": abs(np.diff(qpos[:, 7:], 3, axis=0)) * fps**3,
        "too_fast": (abs(np.diff(qpos[:, 7:], axis=0)) * fps > 1.002 * g1.SPEED_LIMIT_RAD_S).any(1),
    }


def summarise(rows, seconds, roomy, at_all):
    all_rows = {name: np.concatenate([row[name] for row in rows]) for name in rows[0]}
    palm_mm, palm_deg = all_rows["palm_mm"], all_rows["palm_deg"]
    return {
        "palm_mm_reachable": palm_mm[roomy].mean(),
        "palm_mm_reachable_p95": np.percentile(palm_mm[roomy], 95),
        "palm_mm_reachable_max": palm_mm[roomy].max(),
        "palm_deg_reachable": palm_deg[roomy].mean(),
        "palm_mm_barely_reachable": palm_mm[at_all & ~roomy].mean(),
        "palm_mm_out_of_reach": palm_mm[~at_all].mean(),
        "palm_deg_all": palm_deg.mean(),
        "past_limit_percent": 100 * all_rows["past_limit"].mean(),
        "self_collision_percent": 100 * all_rows["collides"].mean(),
        "foot_slide_mm_s": all_rows["slide_mm_s"].mean(),
        "foot_sunk_mm": all_rows["sunk_mm"].mean(),
        "jerk_rad_s3": all_rows["jerk"].mean(),
        "jerk_rms_rad_s3": np.sqrt((all_rows["jerk"] ** 2).mean()),
        "frames_past_motor_speed": all_rows["too_fast"].sum(),
        "us_a_frame": 1e6 * seconds / len(palm_mm),
    }


def timed(function, *arguments):
    start_s = time.process_time()
    return function(*arguments), time.process_time() - start_s


def scaling(clip):
    """Time and peak memory at ten times the length, over those at 3,000 frames. The clip is played there and back."""
    costs = []
    for frames in (3_000, 30_000):
        order = abs(np.arange(frames) % (2 * clip.frames - 2) - clip.frames + 1)
        longer = replace(clip, positions_m=clip.positions_m[order], orientations_wxyz=clip.orientations_wxyz[order])
        seconds = min(timed(retarget, longer)[1] for _ in range(3))
        tracemalloc.start()
        retarget(longer)
        costs.append((seconds, tracemalloc.get_traced_memory()[1]))
        tracemalloc.stop()
    return {"time_ratio_at_10x": costs[1][0] / costs[0][0], "memory_ratio_at_10x": costs[1][1] / costs[0][1]}


def compare(clips):
    baselines = {
        "mink_ef": Mink(torso_and_elbows=False),
        "mink_te": Mink(torso_and_elbows=True),
        "mink_te_one_step": Mink(torso_and_elbows=True, steps=1),
    }
    names, legs = ["teleop", *baselines], Mink(torso_and_elbows=False, palms=False)
    rows, seconds, roomy, at_all = {name: [] for name in names}, dict.fromkeys(names, 0.0), [], []
    retarget(clips[0])  # compiles, or loads the compiled code
    for clip in tqdm(clips, unit="clip", disable=None):
        targets, (motion, spent_s) = targets_of(clip), timed(retarget, clip)
        results = {"teleop": (motion.qpos, spent_s)}
        results |= {name: timed(baseline.solve, clip, targets) for name, baseline in baselines.items()}
        for name, (qpos, spent_s) in results.items():
            rows[name].append(measure(qpos, targets, clip.fps))
            seconds[name] += spent_s
        legs_qpos = legs.solve(clip, targets)
        roomy.append(reachable(targets, legs_qpos, room=1))
        at_all.append(roomy[-1] | reachable(targets, legs_qpos, room=0))
    roomy, at_all = np.concatenate(roomy), np.concatenate(at_all)
    return {
        "clips": len(clips),
        "frames": len(roomy),
        "reachable_percent": 100 * roomy.mean(),
        "barely_reachable_percent": 100 * (at_all & ~roomy).mean(),
        **{name: summarise(rows[name], seconds[name], roomy, at_all) for name in names},
        "times_faster": {name: seconds[name] / seconds["teleop"] for name in baselines},
        **scaling(clips[0]),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="+", type=Path)
    parser.add_argument("--index", type=Path, help="a CSV with the columns file and split")
    parser.add_argument("--split", default="held-out")
    arguments = parser.parse_args()
    files = find_motion_files(arguments.paths)
    if arguments.index:
        rows = csv.DictReader(arguments.index.read_text().splitlines())
        chosen = {row["file"] for row in rows if row["split"] == arguments.split}
        files = [file for file in files if file.name in chosen]
    print(json.dumps(compare([read_clip(file) for file in files]), indent=2, default=float))


if __name__ == "__main__":
    main()
