# Horovod with Gloo alone. Its copy of Gloo compiles only against old kernel headers.
name: horovod-gloo
x-nbkit:
  build: [horovod==0.28.1]
channels: [conda-forge]
dependencies:
  - python=3.9
  - pytorch=1.13.1=cpu*
  - numpy=1.26
  - gxx_linux-64=11
  - sysroot_linux-64=2.17
  - cmake<4
  - make
  - setuptools<70
  - wheel
variables:
  HOROVOD_WITH_PYTORCH: 1
  HOROVOD_WITH_GLOO: 1
  HOROVOD_WITHOUT_MPI: 1
  HOROVOD_WITHOUT_TENSORFLOW: 1
  HOROVOD_WITHOUT_MXNET: 1
