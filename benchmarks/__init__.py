"""Comparisons of the emulator with a real card and with its peers."""
