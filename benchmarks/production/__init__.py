"""Hosts for Tenstorrent's production kernels, which are run as the ttnn wheel ships them."""
