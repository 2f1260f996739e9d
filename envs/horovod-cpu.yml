name: horovod-cpu
x-nbkit:
  title: Horovod and TensorFlow on CPUs, over MPICH
  arch: x86_64
channels:
  - conda-forge
dependencies:
  - python=3.9
  - tensorflow=2.15.0=cpu*
  - horovod=0.28.1=cpu_mpi_mpich*
  - mpich=4.3
  - numpy=1.26
