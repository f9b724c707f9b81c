"""What a bag says about itself, so that every later release can read it."""

import msgspec

from teleop.control import topics
from teleop.errors import TeleopError

FORMAT_VERSION = 1
METADATA_NAME = "teleop"  # of the MCAP metadata record in each file, and of the entry in metadata.yaml's custom_data
CONTROL_TOPICS = (topics.OPERATOR, topics.DESCRIPTOR, topics.STATE, topics.COMMAND)
TEXT_TOPICS = (topics.REQUEST, topics.STATUS)

Layout = dict[str, tuple[int, ...]]  # each field's shape, in the order of the message's numbers


class Description(msgspec.Struct):
    format_version: int
    model_sha256: str
    robot: str
    started_ns: int  # since 1970; it tells one recording's files from another's
    fields: dict[str, Layout]  # by topic

    def encode(self) -> str:
        return msgspec.json.encode(self).decode()

    @classmethod
    def decode(cls, text: str) -> "Description":
        version = msgspec.json.decode(text, type=_Version).format_version
        if version > FORMAT_VERSION:
            raise TeleopError(f"its format is version {version}, and this release reads up to {FORMAT_VERSION}.")
        return msgspec.json.decode(text, type=cls)


class _Version(msgspec.Struct):
    format_version: int


def layout_of(topic: topics.Topic) -> Layout:
    """As this release sends it."""
    envelope: Layout = dict.fromkeys(topics.Envelope._fields, ())
    return envelope | {name: field.shape for name, field in topic.record.fields.items()}


def todays_layouts(*, scene: bool = False) -> dict[str, Layout]:
    layouts = {topic.name: layout_of(topic) for topic in CONTROL_TOPICS}
    return layouts | ({topics.SCENE.name: layout_of(topics.SCENE)} if scene else {})
