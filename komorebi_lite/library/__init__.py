"""Komorebi's library for kernels: ports, reductions, `Broadcast` and `Movement`.

It is written on the calls that any kernel has, so its races and deadlocks are explained as a
kernel's own are. The C++ headers of the same names hand their arguments to these functions.
"""
