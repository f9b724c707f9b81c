"""The headset page and the console."""
