"""The emulator's inner layers as machine code, which `komorebi-lite warm` compiles from the source.

It gives the same bits, cycles, faults and traces as the Python, which runs wherever it is missing.
"""

from komorebi_lite.native.loading import prefer_machine_code

prefer_machine_code()
