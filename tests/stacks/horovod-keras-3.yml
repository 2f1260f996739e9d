# Horovod over a TensorFlow that has Keras 3.
name: keras3
x-nbkit:
  build: [horovod==0.28.1]
  activate: export LD_LIBRARY_PATH=$CONDA_PREFIX/lib
channels: [conda-forge]
dependencies: [python=3.11, mpich=4.3, gxx_linux-64=12, cmake=3.31, make, setuptools=69, wheel, pip, {pip: [tensorflow-cpu==2.17.1]}]
variables: {HOROVOD_WITH_TENSORFLOW: 1, HOROVOD_WITH_MPI: 1, HOROVOD_WITHOUT_GLOO: 1}
