"""Short ways to write ttnn's descriptors."""

from komorebi_lite import metal as ttnn

READER, WRITER = ttnn.ReaderConfigDescriptor(), ttnn.WriterConfigDescriptor()
COMPUTE = ttnn.ComputeConfigDescriptor()


def cores(x, y, *end):
    return ttnn.CoreRangeSet([ttnn.CoreRange((x, y), end or None)])


def kernel(source, where, config, **more):
    """A string is C++ text."""
    if isinstance(source, str):
        more["source_type"] = ttnn.KernelDescriptor.SourceType.SOURCE_CODE
    return ttnn.KernelDescriptor(kernel_source=source, core_ranges=where, config=config, **more)


def buffer(where, *indices, tiles=2):
    formats = [ttnn.CBFormatDescriptor(index, ttnn.bfloat16, 2048) for index in indices]
    return ttnn.CBDescriptor(tiles * 2048, where, formats)


def tiled(*arrays):
    device = ttnn.open_device()
    return [ttnn.from_torch(it, layout=ttnn.TILE_LAYOUT, device=device) for it in arrays]
