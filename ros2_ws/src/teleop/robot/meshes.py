"""The robot's meshes, thinned to under a fifth of their faces for pictures and the console."""

from pathlib import Path

import numpy as np

from teleop.record import Array

CELL_M = 0.007  # two pixels of the outside view
_STL_HEADER_BYTES = 84
_STL_FACE = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("attributes", "<u2")])


def thinned_mesh(binary_stl: Path) -> tuple[Array, Array]:
    """Vertices and faces. The corners in each cell of a grid merge into their mean, and faces that collapse go."""
    corners_m = np.fromfile(binary_stl, _STL_FACE, offset=_STL_HEADER_BYTES)["corners"].reshape(-1, 3)
    cells = np.floor(corners_m / CELL_M).astype(np.int64) @ (1, 1 << 20, 1 << 40)
    _, vertex_of, counts = np.unique(cells, return_inverse=True, return_counts=True)
    vertices_m = np.column_stack([np.bincount(vertex_of, axis) / counts for axis in corners_m.T])
    faces = vertex_of.reshape(-1, 3)
    return vertices_m, faces[(faces != np.roll(faces, 1, axis=1)).all(1)]
