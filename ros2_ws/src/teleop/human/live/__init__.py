"""From a live skeleton or worn trackers to samples. It knows no device.

Poses are rows of x, y, z in metres and a (w, x, y, z) quaternion, in the device's axes; an unseen row is NaN.
"""
