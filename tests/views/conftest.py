import pytest

from teleop.robot.pictures import NoGraphicsError, Renderer


@pytest.fixture(scope="module")
def renderer():
    try:
        renderer = Renderer()
    except NoGraphicsError as error:
        pytest.skip(str(error))
    yield renderer
    renderer.close()


@pytest.fixture
def no_gl(tmp_path):
    """Environment variables under which EGL finds no driver."""
    return {"__EGL_VENDOR_LIBRARY_FILENAMES": str(tmp_path / "none.json")}
