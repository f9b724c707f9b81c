"""KODA: from a person's egocentric video to training episodes of the robot."""
