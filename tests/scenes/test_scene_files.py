"""Scene files as users write them, and their layouts."""

from pathlib import Path

import mujoco
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from teleop.errors import TeleopError
from teleop.robot import g1
from teleop.robot.assembly import assemble
from teleop.robot.scenes import SEEDS
from teleop.robot.scenes.scene import Scene
from teleop.robot.scenes.world import World
from teleop.robot.simulation import Simulation

BALL = '<body name="ball" pos="1 0 0.05"><freejoint/><geom size="0.05"/></body>'
KITCHEN = """<mujoco>
  <compiler angle="radian" meshdir="meshes" texturedir="meshes"/>
  <option timestep="0.0005" gravity="0 0 -1"/>
  <include file="parts/drawer.xml"/>
  <asset>
    <mesh name="wedge" file="wedge.obj" scale="0.1 0.1 0.1"/>
    <texture name="wood" type="2d" file="wood.png"/><material name="wood" texture="wood"/>
  </asset>
  <default><geom friction="0.7"/><joint damping="0.01"/></default>
  <custom><text name="task" data="Räum auf."/><numeric name="turn:wedge" data="90"/></custom>
  <worldbody>
    <light pos="0 0 3"/><camera name="head"/><geom name="floor" type="plane" size="5 5 1" material="wood"/>
    <site name="Start:wedge" type="cylinder" size="0.6 0.01"/>
    <site name="goal:wedge" type="box" pos="2 0 0" size="0.2 0.2 0.2"/>
    <body name="wedge" pos="1 0 0"><freejoint/><geom name="wedge" type="mesh" mesh="wedge"/></body>
    <body pos="1 1 0.05"><freejoint/><geom size="0.05"/></body>
  </worldbody>
  <contact><pair geom1="floor" geom2="wedge"/></contact>
  <actuator><motor joint="slide"/></actuator><sensor><jointpos joint="slide"/></sensor>
  <keyframe><key name="home" ctrl="1"/></keyframe>
</mujoco>"""
DRAWER = """<mujoco><worldbody><body name="drawer" pos="0 2 0.5" euler="0 0 1.5708">
  <joint name="slide" type="slide" axis="1 0 0"/><geom type="box" size="0.2 0.2 0.1"/></body></worldbody></mujoco>"""


def world_of(name, seed=0, dex3=False):
    scene = Scene(str(name))
    return World(scene, Simulation(assemble(scene, dex3=dex3).compile()), seed)


def write(folder, bodies, more=""):
    (folder / "scene.xml").write_text(f"<mujoco>{more}<worldbody>{bodies}</worldbody></mujoco>")
    return folder / "scene.xml"


@pytest.fixture(scope="module")
def kitchen(tmp_path_factory):
    folder = tmp_path_factory.mktemp("my küche")
    (folder / "meshes").mkdir()
    (folder / "parts").mkdir()
    faces = "f 1 3 2\nf 1 2 4\nf 1 4 3\nf 2 3 4\n"
    (folder / "meshes/wedge.obj").write_text("v 0 0 0\nv 1 0 0\nv 0 1 0\nv 0 0 1\n" + faces)
    Image.new("RGB", (8, 8), "yellow").save(folder / "meshes/wood.png")
    (folder / "parts/drawer.xml").write_text(DRAWER)
    (folder / "kitchen.xml").write_text(KITCHEN, "utf-8")
    return folder / "kitchen.xml"


@pytest.fixture(scope="module")
def worlds(kitchen):
    return [world_of("box"), world_of("cup", dex3=True), world_of(kitchen)]


def test_a_users_scene_brings_its_assets_and_joints_but_not_its_physics(kitchen):
    world = world_of(kitchen, dex3=True)
    model, data = world.simulation.model, world.simulation.data
    assert (world.scene.task, world.scene.objects) == ("Räum auf.", ["wedge", "body 3"])
    assert (model.opt.timestep, model.opt.gravity[2]) == (0.005, -9.81)
    assert [model.actuator(index).name for index in range(g1.JOINT_COUNT)] == list(g1.JOINT_NAMES)
    assert data.body("scene/drawer").xmat[3] == pytest.approx(1)
    data.joint("scene/slide").qpos = 0.25
    assert world.observe().joint_values[0] == 0.25
    assert assemble(world.scene, meshes=True).compile().geom("floor").matid >= 0


@pytest.mark.parametrize(("name", "encoding", "end"), [("a.XML", "utf-8-sig", "\r\n"), ("a.mjcf", "utf-8", "\n\n")])
def test_other_names_and_line_ends_give_the_same_scene(kitchen, name, encoding, end):
    other = kitchen.with_name(name)
    other.write_bytes(KITCHEN.replace("\n", end).encode(encoding))
    assert np.array_equal(world_of(other).observe().data, world_of(kitchen).observe().data)


@settings(max_examples=40)
@given(st.integers(0, SEEDS - 1))
def test_a_seed_fixes_a_layout_and_nothing_starts_inside_anything(worlds, seed):
    for template in worlds:
        simulation = template.simulation
        world = World(template.scene, simulation, seed)
        first = world.observe()
        model, data = simulation.model, simulation.data
        in_scene = [model.body(body).name.startswith("scene/") for body in model.geom_bodyid]
        in_robot = model.body_rootid[model.geom_bodyid] == model.body("pelvis").id
        for pair, gap_m in zip(data.contact.geom, data.contact.dist, strict=True):
            if any(in_scene[geom] for geom in pair):
                assert gap_m > -0.005 and not in_robot[pair].any()
        world.reset()
        second = world.observe()
        assert (first.layout, second.layout, first.seed) == (1, 2, seed)
        assert not np.allclose(first.object_poses, second.object_poses)
        assert np.array_equal(
            World(world.scene, simulation, int(second.seed)).observe().object_poses, second.object_poses
        )


def test_a_reset_stands_the_robot_up_stills_the_objects_and_keeps_the_clock():
    world = world_of("box")
    start = world.observe()
    world.simulation.data.joint(world.simulation.model.njnt - 1).qvel = 3
    world.simulation.advance(2.0)
    assert world.observe().robot_qpos[2] < 0.4
    world.reset()
    assert np.array_equal(world.observe().robot_qpos, start.robot_qpos)
    assert world.observe().time_s == pytest.approx(2) and not world.simulation.data.qvel.any()


@pytest.mark.parametrize(
    ("bodies", "more", "words"),
    [
        ("<body", "", "XML"),
        ('<geom type="mesh" mesh="m"/>', '<asset><mesh name="m" file="lost.stl"/></asset>', "lost.stl"),
        (BALL + '<site name="goal:bal"/>', "", "names no body. The bodies are: ball"),
        (BALL + '<geom name="goal:ball" size="1"/>', "", "must be a <site>"),
        (BALL + '<site name="goal:ball" type="capsule"/>', "", "a box, a cylinder or a sphere"),
        ('<body name="a"><geom size="1"/></body><site name="goal:a"/>', "", "needs a <freejoint/>"),
        ('<body><body name="a"/></body><site name="start:a"/>', "", "must be in <worldbody>"),
        ('<body name="a"><site name="start:a"/></body>', "", "not be on a itself"),
        ('<body name="a"><site name="start:b"/></body><body name="b"><site name="start:a"/></body>', "", "each other"),
        (BALL, '<custom><numeric name="turn:ball" data="9"/></custom>', "needs a site named start:ball"),
        (BALL, '<custom><numeric name="hands:ball" data="3"/></custom>', "one number from 1 to 2"),
        ('<body><joint name="left_knee_joint"/><geom size="1"/></body>', "", "has a G1 in it"),
        ('<geom type="plane" size="1 1 1" pos="0 0 -0.9"/>', "", "floor is at z = -0.9"),
        ('<body><freejoint/><geom size="1"/></body>' * 33, "", "the most is 32"),
        ('<geom name="wall" type="box" size="0.1 2 2"/>', "", "wall overlaps the robot"),
        (BALL + '<site name="start:ball" pos="0.05 0.12 0" size="0.01"/>', "", "ball overlaps the robot"),
    ],
)
def test_a_mistake_gets_one_line_that_names_it(tmp_path, bodies, more, words):
    with pytest.raises(TeleopError, match=words) as caught:
        world_of(write(tmp_path, bodies, more))
    assert "\n" not in str(caught.value) and "scene.xml" in str(caught.value)


def test_an_unknown_scene_is_answered_with_the_known():
    with pytest.raises(TeleopError, match="box or cup"):
        Scene("boxes")


def test_physics_that_blows_up_is_an_error_and_not_a_silent_restart(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # MuJoCo writes a log
    spring = '<joint type="slide" stiffness="1e9" springref="1"/><geom size="0.01"/>'
    world = world_of(write(tmp_path, f'<body pos="2 0 1">{spring}</body>'))
    world.simulation.advance(0.1)
    with pytest.raises(TeleopError, match="blew up"):
        world.observe()


def test_the_shipped_scenes_hold_nothing_by_constraints_and_the_box_weighs_a_kilogram(worlds):
    for world in worlds[:2]:
        model = world.simulation.model
        assert model.neq == 0 and (model.actuator_trntype == mujoco.mjtTrn.mjTRN_JOINT).all()
    assert worlds[0].simulation.model.body("scene/box").mass == pytest.approx(1)


def test_the_manuals_example_is_a_scene(tmp_path):
    manual = (Path(__file__).parents[2] / "docs" / "scenes.md").read_text()
    (tmp_path / "can.xml").write_text(manual.split("```xml")[1].split("```")[0])
    world = world_of(tmp_path / "can.xml", dex3=True)
    world.simulation.advance(0.1)
    assert world.observe().object_poses[0, :3] == pytest.approx([0.5, -0.15, 0.84], abs=0.061)
    assert [goal.body for goal in world.scene.goals] == ["can"]
