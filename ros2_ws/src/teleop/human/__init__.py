"""The operator: poses, clips, file formats, calibration and the descriptor."""
