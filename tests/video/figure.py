"""A dressed figure in a room, drawn by MuJoCo, so that MediaPipe can be tested on motion that is known."""

import math
from dataclasses import dataclass
from fractions import Fraction

import av
import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from teleop.human.skeleton import JOINT, SEGMENT
from teleop.robot.pictures import _open_gl

SKIN, HAIR, WHITE, DARK, LIPS = (0.87, 0.65, 0.52), (0.2, 0.12, 0.06), (1, 1, 1), (0.05, 0.05, 0.05), (0.65, 0.25, 0.25)
BLUE, RED = ((0.15, 0.4, 0.8), (0.2, 0.2, 0.25)), ((0.8, 0.15, 0.1), (0.75, 0.7, 0.5))  # shirt, trousers
ROOM = """
<mujoco>
  <visual><quality shadowsize="0" offsamples="0" numslices="12" numstacks="8"/><global fovy="50"/>
    <headlight ambient=".45 .45 .45" diffuse=".45 .45 .45" specular="0 0 0"/></visual>
  <worldbody>
    <light directional="true" dir="-.4 .4 -1" diffuse=".35 .35 .35" specular="0 0 0"/>
    <geom type="box" size="12 12 .1" pos="0 0 -.1" rgba=".55 .5 .45 1"/>
    <replicate count="28" euler="0 0 12.857">
      <geom type="box" size=".1 .9 3" pos="7 0 3" rgba=".85 .85 .8 1"/>
      <geom type="box" size=".1 .3 .25" pos="6.9 0 1.7" rgba=".3 .45 .35 1"/>
    </replicate>
  </worldbody>
</mujoco>"""


@dataclass
class View:
    """A camera that looks at a point from in front of a person who faces +x."""

    at_m: tuple = (0, 0, 0.9)
    distance_m: float = 3.0
    around_rad: float = 0.0
    down_rad: float = 0.05


class Studio:
    def __init__(self, width=640, height=480):
        self._gl, self._size = _open_gl(width, height), (height, width, 3)
        self._model = mujoco.MjModel.from_xml_string(ROOM)
        self._model.vis.global_.offwidth, self._model.vis.global_.offheight = width, height
        self._data, self._scene = mujoco.MjData(self._model), mujoco.MjvScene(self._model, 400)
        mujoco.mj_forward(self._model, self._data)
        self._context = mujoco.MjrContext(self._model, mujoco.mjtFontScale.mjFONTSCALE_50)
        mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, self._context)

    def draw(self, people, view=None):
        """`people` holds (positions, orientations, clothes), the first two being one frame of a clip."""
        view, camera = view or View(), mujoco.MjvCamera()
        camera.lookat, camera.distance = view.at_m, view.distance_m
        camera.azimuth, camera.elevation = 180 + math.degrees(view.around_rad), -math.degrees(view.down_rad)
        self._gl.make_current()
        mujoco.mjv_updateScene(self._model, self._data, mujoco.MjvOption(), None, camera, 7, self._scene)
        for positions_m, orientations, clothes in people:
            turns = Rotation.from_quat(orientations, scalar_first=True).as_matrix()
            self._person(
                {n: positions_m[k] for n, k in JOINT.items()}, dict(zip(SEGMENT, turns, strict=True)), *clothes
            )
        picture, viewport = np.empty(self._size, np.uint8), mujoco.MjrRect(0, 0, self._size[1], self._size[0])
        mujoco.mjr_render(viewport, self._scene, self._context)
        mujoco.mjr_readPixels(picture, None, viewport, self._context)
        return picture[::-1].copy()

    def film(self, clip, view=None):
        return [self.draw([(*pose, BLUE)], view) for pose in zip(clip.positions_m, clip.orientations_wxyz, strict=True)]

    def _person(self, at, turn, shirt, trousers):
        shoulders_m, hips_m = (at["left_shoulder"] + at["right_shoulder"]) / 2, (at["left_hip"] + at["right_hip"]) / 2
        self._blob(hips_m, turn["pelvis"], (0, 0, 0.03), (0.12, 0.17, 0.13), trousers)
        for share in (0.35, 0.55, 0.75):
            self._blob(hips_m + share * (shoulders_m - hips_m), turn["chest"], (0, 0, 0), (0.115, 0.17, 0.17), shirt)
        self._limb(at["left_shoulder"], at["right_shoulder"], 0.055, shirt)
        self._limb(shoulders_m, at["head"], 0.048, SKIN)
        head = at["head"], turn["head"]
        self._blob(*head, (0.015, 0, 0.05), (0.095, 0.078, 0.115), SKIN)
        self._blob(*head, (-0.008, 0, 0.08), (0.1, 0.086, 0.1), HAIR)
        self._blob(*head, (0.108, 0, 0.04), (0.018, 0.014, 0.026), SKIN)
        self._blob(*head, (0.094, 0, -0.003), (0.01, 0.026, 0.008), LIPS)
        for side, sign in (("left", 1), ("right", -1)):
            self._blob(*head, (0.094, sign * 0.032, 0.068), (0.01, 0.016, 0.009), WHITE)
            self._blob(*head, (0.1, sign * 0.032, 0.068), (0.007, 0.008, 0.008), DARK)
            self._blob(*head, (0.093, sign * 0.033, 0.088), (0.01, 0.021, 0.005), HAIR)
            self._blob(*head, (0.005, sign * 0.08, 0.045), (0.016, 0.01, 0.028), SKIN)
            shoulder, elbow, wrist, hip, knee, ankle = (
                at[f"{side}_{name}"] for name in ("shoulder", "elbow", "wrist", "hip", "knee", "ankle")
            )
            self._limb(shoulder, (shoulder + elbow) / 2, 0.053, shirt)
            self._limb(shoulder, elbow, 0.043, SKIN)
            self._limb(elbow, wrist, 0.034, SKIN)
            self._blob(wrist, turn[f"{side}_hand"], (0, sign * 0.085, 0), (0.043, 0.09, 0.018), SKIN)
            self._blob(wrist, turn[f"{side}_hand"], (0.05, sign * 0.06, 0), (0.03, 0.02, 0.012), SKIN)
            self._limb(hip, knee, 0.072, trousers)
            self._limb(knee, ankle + 0.1 * (knee - ankle), 0.054, trousers)
            self._blob(ankle, turn[f"{side}_foot"], (0.06, 0, -0.025), (0.135, 0.05, 0.045), WHITE)

    def _blob(self, origin_m, turn, offset_m, radii_m, rgb):
        shape, self._scene.ngeom = self._scene.geoms[self._scene.ngeom], self._scene.ngeom + 1
        kind, centre_m = mujoco.mjtGeom.mjGEOM_ELLIPSOID, origin_m + turn @ offset_m
        mujoco.mjv_initGeom(shape, kind, np.array(radii_m, float), centre_m, turn.ravel(), np.float32([*rgb, 1]))
        return shape

    def _limb(self, start_m, end_m, radius_m, rgb):
        shape = self._blob(start_m, np.eye(3), (0, 0, 0), (1, 1, 1), rgb)
        mujoco.mjv_connector(shape, mujoco.mjtGeom.mjGEOM_CAPSULE, radius_m, np.float64(start_m), np.float64(end_m))


def save(path, pictures, times_s, rotation_deg=0):
    """As a phone would: the pictures are stored turned, with a note of how to turn them back."""
    with av.open(str(path), "w") as video:
        stream = video.add_stream("h264", 30, {"preset": "ultrafast", "crf": "18", "threads": "1"})
        stream.time_base = stream.codec_context.time_base = Fraction(1, 1000)
        stream.set_display_rotation(rotation_deg)
        for count, (picture, time_s) in enumerate(zip(pictures, times_s, strict=True)):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(np.rot90(picture, -rotation_deg // 90)), "rgb24")
            frame.pts, frame.time_base = round(1000 * time_s), Fraction(1, 1000)
            if not count:
                stream.width, stream.height = frame.width, frame.height
            video.mux(stream.encode(frame))
        video.mux(stream.encode())
    return path
