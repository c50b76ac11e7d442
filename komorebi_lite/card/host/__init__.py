"""The host's calls, and how it starts kernels and feeds them. It may import all of `card`."""
