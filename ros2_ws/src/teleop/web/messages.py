"""What the headset page sends, as JSON. Poses are WebXR's own: metres, y up, the floor at 0."""

from typing import Annotated

from msgspec import Meta, Struct
from msgspec.json import Decoder

MOST_BYTES = 16384  # a frame with both hands and a body takes under 2,000

Seconds = Annotated[float, Meta(ge=0, le=1e10)]
Metres = Annotated[float, Meta(ge=-1000, le=1000)]
Signed = Annotated[float, Meta(ge=-1, le=1)]
Position = tuple[Metres, Metres, Metres]


class Message(Struct, forbid_unknown_fields=True):
    pass


class Pose(Message):
    position_m: Position
    wxyz: tuple[Signed, Signed, Signed, Signed]


class Controller(Message, tag=True):
    pose: Pose | None  # of the grip; its buttons work even while it is not tracked
    trigger: Annotated[float, Meta(ge=0, le=1)]
    lower: bool
    upper: bool
    stick: tuple[Signed, Signed]  # right, forward
    click: bool = False


class Hand(Message, tag=True):
    pose: Pose  # of the wrist
    joints_m: Annotated[list[Position], Meta(min_length=25, max_length=25)]


class Frame(Message, tag=True):
    page_s: Seconds
    origin: Annotated[int, Meta(ge=0, lt=2**32)]  # changes with each session and each re-centring
    head: Pose | None = None  # None without focus or tracking
    hands: tuple[Controller | Hand | None, Controller | Hand | None] = (None, None)
    body_m: Annotated[list[Position], Meta(min_length=10, max_length=10)] | None = None  # POINTS, from spine to elbows
    passthrough: bool = False
    picture_s: Seconds | None = None  # when the newest picture on show was taken, on the host's clock


class Echo(Message, tag=True):
    """The answer to a status message."""

    sent_s: Seconds
    page_s: Seconds


decode = Decoder(Frame | Echo).decode
