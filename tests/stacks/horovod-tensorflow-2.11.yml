# With 0.27.0 in its place, Horovod refuses Keras's default optimizer.
name: horovod-tensorflow-2.11
x-nbkit:
  build: [horovod==0.28.1]
channels: [conda-forge]
dependencies:
  - python=3.10
  - mpich=4
  - gxx_linux-64=11
  - cmake<4
  - make
  - setuptools<70
  - wheel
  - pip: [tensorflow-cpu==2.11.1, numpy==1.23.5]
variables:
  HOROVOD_WITH_TENSORFLOW: 1
  HOROVOD_WITH_MPI: 1
  HOROVOD_WITHOUT_GLOO: 1
  HOROVOD_WITHOUT_PYTORCH: 1
  HOROVOD_WITHOUT_MXNET: 1
  MAKEFLAGS: -j1
