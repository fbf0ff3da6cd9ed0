# The toolchain from conda-forge, for machines without apt or root. `./dev` creates it in
# build/conda by itself, and `./dev package` builds the wheel and the tarball with it.
name: runbench
channels:
  - conda-forge
  - nodefaults
dependencies:
  - gxx
  - binutils
  - cmake
  - ninja
  - ccache
  - pkg-config

  - fmt
  - libarchive
  - libboost-devel
  - libsqlite <3.50.1 # Later builds link ICU, which would double the size of the wheel.
  - rapidjson
  - re2
  - yaml-cpp
  - zlib

  # The tests need these.
  - bzip2
  - git
  - git-lfs
  - gmock
  - gtest
  - jsonschema
  - pandas
  - python
  - pyyaml
  - xz
  - zstd

  # `./dev package` needs these.
  - auditwheel
  - patchelf
  - python-build
  - scikit-build-core
