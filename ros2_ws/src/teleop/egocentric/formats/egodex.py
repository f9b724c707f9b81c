"""Apple's EgoDex: `N.hdf5` with the poses of an Apple Vision Pro and of the body, beside `N.mp4`."""

from pathlib import Path
from typing import Any

import numpy as np

from teleop.egocentric.episode import MOST_FRAMES, SIDES, Episode
from teleop.egocentric.formats.video import Video
from teleop.errors import TeleopError, import_extra
from teleop.record import Array

RATE_HZ = 30
_Y_UP_TO_Z_UP = np.array([[0, 0, -1, 0], [-1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 0, 1]], float)  # ARKit's -z is ahead
_HAND = (
    "Hand",
    *(
        finger + joint
        for finger in ("Thumb", "IndexFinger", "MiddleFinger", "RingFinger", "LittleFinger")
        for joint in ("Knuckle", "IntermediateBase", "IntermediateTip", "Tip")
    ),
)
_BODY = {
    "hip": "hip",
    "neck": "neck1",
    **{f"{side}_shoulder": f"{side}Arm" for side in SIDES},
    **{f"{side}_elbow": f"{side}Forearm" for side in SIDES},
}


def read_egodex(path: Path, video_path: Path, name: str) -> Episode:
    h5py = import_extra("h5py", "ego")
    video = Video(video_path)
    try:
        with h5py.File(path, "r") as file:
            camera_poses = _poses(file, "camera")
            hands_m = np.array([[_poses(file, side + point)[:, :3, 3] for point in _HAND] for side in SIDES])
            confidence = np.array(
                [[_confidence(file, side + point, len(camera_poses)) for point in _HAND] for side in SIDES]
            )
            body_m = {
                ours: _poses(file, theirs)[:, :3, 3] for ours, theirs in _BODY.items() if theirs in file["transforms"]
            }
            intrinsics, instruction = np.array(_item(file, "camera/intrinsic"), float), _instruction(file.attrs)
    except (OSError, ValueError) as error:
        raise TeleopError(f"{path.name} is not an EgoDex file that can be read: {error}") from error
    hands_m, confidence = hands_m.transpose(2, 0, 1, 3), confidence.transpose(2, 0, 1)
    # ARKit goes on giving poses for a hand that it has lost.
    lost = ~(confidence[:, :, 0] > 0) | ~np.isfinite(hands_m).all((2, 3)) | ~np.ptp(hands_m, axis=2).any(2)
    hands_m[lost], confidence[lost] = np.nan, 0
    intrinsics[:2] *= video.size[0] / (2 * intrinsics[0, 2])  # copies of the data set come with smaller videos
    intrinsics[:2, 2] -= 0.5
    return Episode(
        name=name,
        instruction=instruction,
        times_s=np.arange(len(camera_poses)) / RATE_HZ,
        camera_poses=camera_poses,
        intrinsics=intrinsics,
        size=video.size,
        hands_m=hands_m,
        hand_confidence=confidence,
        frames=video,
        body_m=body_m,
        files=(path, video_path),
    )


def _item(file: Any, name: str) -> Any:
    if name not in file:
        raise ValueError(f"it has no {name}.")
    return file[name]


def _poses(file: Any, name: str) -> Array:
    item = _item(file, f"transforms/{name}")
    if item.shape != (len(file["transforms/camera"]), 4, 4) or len(item) > MOST_FRAMES:
        raise ValueError(f"transforms/{name} has the shape {item.shape}.")
    return _Y_UP_TO_Z_UP @ item[:]


def _confidence(file: Any, name: str, count: int) -> Array:
    key = f"confidences/{name}"
    return np.nan_to_num(file[key][:count].astype(float)).clip(0, 1) if key in file else np.ones(count)


def _instruction(attributes: Any) -> str:
    """A reversible task has a description for each direction."""

    def text(key: str) -> str:
        value = attributes.get(key, "")
        return (value.decode() if isinstance(value, bytes) else str(value)).strip()

    if not (instruction := text("llm_description2" if text("which_llm_description") == "2" else "llm_description")):
        raise ValueError("it has no llm_description.")
    return instruction
