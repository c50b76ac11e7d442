"""Working kernels and hosts that lessons import and build on."""
