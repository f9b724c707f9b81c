import pytest

from teleop.human.formats import ReadOptions, read_motion


@pytest.fixture(scope="session")
def read_text(tmp_path_factory):
    """Read text as if it were a file with that suffix."""
    folder = tmp_path_factory.mktemp("motion")

    def read(text, suffix=".bvh", **options):
        path = folder / f"take{suffix}"
        path.write_bytes(text.encode())
        return read_motion(path, ReadOptions(**options))

    return read
