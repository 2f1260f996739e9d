# The oldest that the TensorFlow engines support.
name: old-openmpi
channels: [conda-forge]
dependencies:
  - python=3.6
  - openmpi=4
  - cmake<4
  - make
  - gxx_linux-64=9
  - pip
  - absl-py=0.11
  - tensorflow=2.4
  - pip:
    - horovod==0.28.1
variables:
  HOROVOD_WITH_TENSORFLOW: 1
  HOROVOD_WITH_MPI: 1
  HOROVOD_WITHOUT_GLOO: 1
  MAKEFLAGS: -j1
