"""The card. Its files here are plain data, which any package may import.

`host` stands on `roles`, that on `compute_unit`, and that on `chip`. None imports the other way.
"""
