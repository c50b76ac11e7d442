"""The card's state during a run, and its rules. It imports only the plain data above it."""
