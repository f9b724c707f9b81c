"""Pictures with depth, seen from another camera, and the filling of what is missing from them."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from teleop.compiled import compiled
from teleop.egocentric.episode import resized_intrinsics
from teleop.record import Array

_NEAREST_M = 0.04
_EDGE, _EDGE_PER_PIXEL = 0.02, 0.012  # a greater relative step in depth parts two surfaces


@dataclass(frozen=True)
class Camera:
    pose: Array  # camera to world; x right, y down, z ahead
    intrinsics: Array
    size: tuple[int, int]

    def resized(self, size: tuple[int, int]) -> "Camera":
        return Camera(self.pose, resized_intrinsics(self.intrinsics, self.size, size), size)

    def reduced(self, times: int) -> "Camera":
        return self.resized((max(self.size[0] // times, 1), max(self.size[1] // times, 1)))

    def rays(self, box: tuple[slice, slice] = np.s_[:, :]) -> Array:
        """Height × width × 3 in the world's axes: the step along each pixel's ray for a metre of depth."""
        right, down, ahead = (self.pose[:3, :3] @ np.linalg.inv(self.intrinsics)).T.astype(np.float32)
        columns, rows = (np.arange(count, dtype=np.float32)[:, None] for count in self.size)
        return (rows[box[0]] * down + ahead)[:, None] + columns[box[1]] * right


@dataclass(frozen=True)
class View:
    camera: Camera
    rgb: Array
    depth_m: Array  # float32; NaN where the colour is not the scene's

    def seen_from(self, camera: Camera, stride: int = 1) -> "View":
        depth_m, pixels = reprojected(self.camera, self.depth_m, camera, stride)
        rgb = cv2.remap(self.rgb, pixels[0], pixels[1], cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        return View(camera, rgb, depth_m)


def reprojected(source: Camera, depth_m: Array, target: Camera, stride: int = 1) -> tuple[Array, Array]:
    """The nearest depth at each of the target's pixels, or NaN, and the source column and row that it came from.

    Every `stride`-th pixel is a corner of a mesh, so that surfaces have no cracks however close the target is.
    """
    motion = target.intrinsics @ (np.linalg.inv(target.pose) @ source.pose)[:3]
    motion[:, :3] = motion[:, :3] @ np.linalg.inv(source.intrinsics)
    nearest_m, pixels = np.full(target.size[::-1], np.nan, np.float32), np.zeros((2, *target.size[::-1]), np.float32)
    _draw_mesh(np.ascontiguousarray(depth_m, np.float32), motion, stride, nearest_m, pixels)
    return nearest_m, pixels


def spread(values: Array, weights: Array) -> Array:
    """Values of weight 1 are kept, and flow smoothly into the places that have less. Zero if all have none."""
    weights = weights.astype(np.float32)
    if values.ndim == 3:
        weights = cv2.merge([weights] * values.shape[2])
    return _spread(np.where(weights > 0, values, 0).astype(np.float32) * weights, weights)


def filled_depth(depth_m: Array) -> Array:
    """Inverse depth is what varies evenly across a plane."""
    return 1 / np.maximum(spread(1 / depth_m, np.isfinite(depth_m)), 1e-3)


def grown(mask: Array, pixels: float) -> Array:
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * round(pixels) + 1,) * 2)
    return cv2.dilate(mask.view(np.uint8), disc).view(bool)


def closed(mask: Array, pixels: float) -> Array:
    return ~grown(~grown(mask, pixels), pixels)


def _spread(sums: Array, weights: Array) -> Array:
    """Pull and push through a pyramid (Gortler and others, The Lumigraph, 1996)."""
    if max(sums.shape[:2]) <= 2:
        return np.broadcast_to(sums.sum((0, 1)) / np.maximum(weights.sum((0, 1)), 1e-12), sums.shape).copy()
    small_sums, small_weights = cv2.pyrDown(sums), cv2.pyrDown(weights)
    gain = 1 / np.maximum(small_weights, 0.4)
    coarse = cv2.pyrUp(_spread(small_sums * gain, small_weights * gain), dstsize=sums.shape[1::-1])
    return sums + coarse * (1 - weights)


@compiled
def _draw_mesh(depth_m: Array, motion: Array, stride: int, nearest_m: Array, pixels: Array) -> None:
    height, width = nearest_m.shape
    corners = np.empty((4, 5))  # x, y and depth in the target; x and y in the source
    for top in range(0, depth_m.shape[0] - 1, stride):
        bottom = min(top + stride, depth_m.shape[0] - 1)
        for left in range(0, depth_m.shape[1] - 1, stride):
            right = min(left + stride, depth_m.shape[1] - 1)
            four = depth_m[top, left], depth_m[top, right], depth_m[bottom, left], depth_m[bottom, right]
            if math.isnan(four[0] + four[1] + four[2] + four[3]):
                continue
            near_m = min(four)
            edge = max(four) > near_m * (1 + _EDGE + _EDGE_PER_PIXEL * stride)  # it goes with the nearer surface
            for index in range(4):
                u, v, z = right if index % 2 else left, bottom if index > 1 else top, near_m if edge else four[index]
                x = z * (motion[0, 0] * u + motion[0, 1] * v + motion[0, 2]) + motion[0, 3]
                y = z * (motion[1, 0] * u + motion[1, 1] * v + motion[1, 2]) + motion[1, 3]
                z = z * (motion[2, 0] * u + motion[2, 1] * v + motion[2, 2]) + motion[2, 3]
                if (
                    z < _NEAREST_M
                    or abs(x - z * width / 2) > z * width * 0.6
                    or abs(y - z * height / 2) > z * height * 0.6
                ):
                    break
                corners[index, 0], corners[index, 1], corners[index, 2] = x / z, y / z, z
                corners[index, 3], corners[index, 4] = u, v
            else:
                _draw_triangle(corners, 0, 1, 2, nearest_m, pixels)
                _draw_triangle(corners, 3, 2, 1, nearest_m, pixels)


@compiled
def _draw_triangle(corners: Array, a: int, b: int, c: int, nearest_m: Array, pixels: Array) -> None:
    ax, ay, bx, by, cx, cy = corners[a, 0], corners[a, 1], corners[b, 0], corners[b, 1], corners[c, 0], corners[c, 1]
    area = (bx - ax) * (cy - ay) - (cx - ax) * (by - ay)
    if area < 1e-9:  # seen from behind
        return
    height, width = nearest_m.shape
    for y in range(max(math.ceil(min(ay, by, cy) - 1e-4), 0), min(math.floor(max(ay, by, cy) + 1e-4) + 1, height)):
        for x in range(max(math.ceil(min(ax, bx, cx) - 1e-4), 0), min(math.floor(max(ax, bx, cx) + 1e-4) + 1, width)):
            of_b = ((x - ax) * (cy - ay) - (cx - ax) * (y - ay)) / area
            of_c = ((bx - ax) * (y - ay) - (x - ax) * (by - ay)) / area
            of_a = 1 - of_b - of_c
            z_m = of_a * corners[a, 2] + of_b * corners[b, 2] + of_c * corners[c, 2]
            if min(of_a, of_b, of_c) > -1e-4 and not nearest_m[y, x] <= z_m:
                nearest_m[y, x] = z_m
                pixels[0, y, x] = of_a * corners[a, 3] + of_b * corners[b, 3] + of_c * corners[c, 3]
                pixels[1, y, x] = of_a * corners[a, 4] + of_b * corners[b, 4] + of_c * corners[c, 4]
