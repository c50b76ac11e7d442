"""Unpacker, matrix and vector units, registers and packer. They stand on `chip`."""
