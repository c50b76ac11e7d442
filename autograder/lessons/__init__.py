"""A lesson's source, and the notebooks that are made of it. It may import `judging`."""
