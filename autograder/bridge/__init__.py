"""Calls between a judge and the answers, when each is in a process of its own.

Plain data crosses by value, and everything else as a handle. The judge's end trusts nothing that
it is sent: it builds only the classes, and serves only the attributes, that a `Crossing` lists.
"""
