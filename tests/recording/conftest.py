import pytest

from recording.bag_rig import record_headset_run


@pytest.fixture(scope="session")
def headset_run(tmp_path_factory):
    """The folder of its bag, and the stack that it ran on."""
    folder = tmp_path_factory.mktemp("headset") / "a $(b) #1"
    return folder, record_headset_run(folder)
