# The course's environment for conda, mamba and Binder. Afterwards: pip install --no-deps .
name: komorebi-lite
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - pip
  - numpy>=2.0
  - ml_dtypes>=0.5,<0.7
  - greenlet>=3.1
  - jupyterlab>=4.4,<5
  - ipywidgets>=8.1,<9
  - nbgrader>=0.9.5,<0.10
  - jupytext>=1.17
  - psutil>=6
  - typer>=0.16
  - rich>=13
  - matplotlib-base>=3.9
  - pip:
      - ziglang>=0.17.1,<0.18; sys_platform in 'linux darwin win32' and platform_machine in 'x86_64 AMD64 aarch64 arm64 i686' and 'Darwin Kernel Version 1' not in platform_version and 'Darwin Kernel Version 20.' not in platform_version and 'Darwin Kernel Version 21.' not in platform_version
      - unicorn>=2.1.4,<3; sys_platform in 'linux darwin win32' and platform_machine in 'x86_64 AMD64 aarch64 arm64 i686' and 'Darwin Kernel Version 1' not in platform_version and 'Darwin Kernel Version 20.' not in platform_version and 'Darwin Kernel Version 21.' not in platform_version
      - pyelftools>=0.32
      - mypy>=2.5,<2.6; sys_platform in 'linux darwin win32' and platform_machine in 'x86_64 AMD64 aarch64 arm64 i686' and 'Darwin Kernel Version 1' not in platform_version and 'Darwin Kernel Version 20.' not in platform_version and 'Darwin Kernel Version 21.' not in platform_version
      - setuptools>=65
