cx: 15.5
cy: 11.5
fx: 14
fy: 14
instruction: Stir.
version: 1
