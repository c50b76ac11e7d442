"""The card: its memories, network and cores, the kernels' calls, and the host's."""
