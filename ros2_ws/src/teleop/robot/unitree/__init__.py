"""Unitree's protocol: the wire format, our end of the link, and a simulated G1 for the other end."""
