name: torch-nccl
x-nbkit:
  title: PyTorch's DistributedDataParallel on GPUs, over NCCL
  arch: x86_64
channels:
  - conda-forge
dependencies:
  - python=3.13
  - pytorch=2.10=cuda129_mkl*
  - cuda-version=12.9
  - nccl=2
  - numpy=2
