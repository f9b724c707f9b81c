"""The robot with its hands, in its scene."""

import mujoco

from teleop.robot.dex3_model import add_dex3
from teleop.robot.mujoco_model import build_spec, flatten_hands
from teleop.robot.scenes.scene import Scene


def assemble(
    scene: Scene | None = None, *, dex3: bool = False, meshes: bool = False, touch: bool = False
) -> mujoco.MjSpec:
    """The robot's joints and motors come first. Hands have their finer shapes only in a scene, or with `touch`."""
    spec = build_spec(meshes=meshes)
    touch |= scene is not None
    if dex3:
        add_dex3(spec, meshes=meshes, touch=touch)
    elif touch:
        flatten_hands(spec)
    return scene.add_to(spec) if scene else spec
