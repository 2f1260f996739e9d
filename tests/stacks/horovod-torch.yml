name: horovod-torch
channels: [conda-forge]
dependencies:
  - python=3.9
  - pytorch=2.1.2=cpu_generic*
  - horovod=0.28.1=cpu_mpi_mpich*
  - mpich=4.3
  - numpy=1.26
