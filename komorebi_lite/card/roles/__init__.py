"""The calls that a kernel can make. They stand on `compute_unit` and `chip`, and know no host."""
