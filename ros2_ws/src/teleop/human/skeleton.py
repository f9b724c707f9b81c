"""The names and order of a person's joints."""

# SMPL's order. A clip has a position for each.
JOINTS = (
    "pelvis", "left_hip", "right_hip", "spine1", "left_knee", "right_knee", "spine2", "left_ankle", "right_ankle",
    "spine3", "left_toe", "right_toe", "neck", "left_collar", "right_collar", "head", "left_shoulder",
    "right_shoulder", "left_elbow", "right_elbow", "left_wrist", "right_wrist",
)  # fmt: skip
PARENTS = (-1, 0, 0, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 9, 9, 12, 13, 14, 16, 17, 18, 19)
JOINT = {name: index for index, name in enumerate(JOINTS)}

# A clip has an orientation for each: the identity in a T-pose facing +x, palms down, thumbs forward.
SEGMENTS = ("pelvis", "chest", "head", "left_hand", "right_hand", "left_foot", "right_foot")
SEGMENT = {name: index for index, name in enumerate(SEGMENTS)}

# What a live sample carries, and the policy is told.
POINTS = (
    "head", "spine1", "spine2", "left_hip", "right_hip", "left_knee", "right_knee", "left_ankle", "right_ankle",
    "left_elbow", "right_elbow", "left_wrist", "right_wrist",
)  # fmt: skip
HEAD, HIPS, KNEES, ANKLES, ELBOWS, WRISTS = 0, 3, 5, 7, 9, 11  # a pair is left, then right
TURNS = ("pelvis", "head", "left_hand", "right_hand")
PELVIS_TURN, HEAD_TURN, HAND_TURNS = 0, 1, 2

# The policy expects an operator scaled so that, standing, the head joint (the base of the skull) is this high.
ROBOT_HEAD_HEIGHT_M = 1.24
