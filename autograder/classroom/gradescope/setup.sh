#!/usr/bin/env bash
# Gradescope runs this once, as root, to build the image.
set -euo pipefail
umask 022
cd /autograder/source

if ! python3 -m ensurepip --version; then
    apt-get update
    DEBIAN_FRONTEND=noninteractive apt-get install -y python3-venv
fi

# Ubuntu 22.04's Python is too old. uv fetches the instructor's version, to where all can run it.
python3 -m venv /opt/komorebi/tools
/opt/komorebi/tools/bin/pip install --no-cache-dir uv
export PATH=/opt/komorebi/tools/bin:$PATH UV_PYTHON_INSTALL_DIR=/opt/komorebi/python UV_NO_CACHE=1
uv venv --python "$(cat python-version.txt)" /opt/komorebi/venv
uv pip install --python /opt/komorebi/venv --compile-bytecode \
    --constraint constraints.txt "$(echo ./*.whl)[cpp]"
