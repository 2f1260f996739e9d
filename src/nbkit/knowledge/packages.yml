# What packages are called, in conda, pip, Debian and Arch.
date: 2026-12-25

names:
  - {component: python, pattern: 'python3?|python(?P<series>[23]\.\d+)(-dev)?', managers: [conda, system]}

  - {component: tensorflow, pattern: 'tensorflow-gpu', managers: [pip]}
  - {component: tensorflow, pattern: 'tensorflow(-cpu|-gpu|-mkl|-rocm)?'}
  - {component: tensorflow, pattern: 'tensorflow-(base|macos|intel|aarch64|cpu-aws)|(intel|nvidia)-tensorflow|tf-nightly(-cpu|-gpu)?', rebuilt: true}
  - {component: tensorflow, pattern: '(python[23]?-)?tensorflow(-(opt|amd|cuda|rocm|git|bin))*', managers: [system]}
  - {component: tensorflow, pattern: '_tflow_select|_tensorflow_select', marker: true}

  - {component: pytorch, pattern: 'torch', managers: [pip]}
  - {component: pytorch, pattern: 'pytorch(-cpu|-gpu|-base)?', managers: [conda]}
  - {component: pytorch, managers: [system],
     pattern: '((python[23]?-)?pytorch|python3-torch|libtorch)(-(opt|cuda|rocm|git|bin))*(-?(?P<series>\d+\.\d+))?'}
  - {component: pytorch, pattern: 'cpuonly|pytorch-mutex|_pytorch_select', marker: true}

  - {component: jax, pattern: '(python3?-)?jax'}
  - {component: jax, pattern: '(python3?-)?jaxlib(-cuda)?|jax-(cuda|rocm)\d+-(plugin|pjrt)'}
  - {component: mxnet, pattern: '(py-|python3?-)?mxnet(-cu\d+(mkl)?|-mkl|-gpu|-cuda|-git|-native)?'}
  - {component: cntk, pattern: 'cntk(-gpu|-cuda)?'}
  - {component: horovod, pattern: '(python3?-)?horovod(-git)?'}
  - {component: keras, pattern: '(python3?-)?keras(-gpu|-base)?'}
  - {component: numpy, pattern: '(python[23]?-)?numpy'}
  - {component: protobuf, pattern: 'protobuf|python[23]?-protobuf'}

  # The runtime first: `cuda-version` can name a later CUDA than the one installed.
  - {component: cuda, pattern: 'cudatoolkit|cuda-cudart'}
  - {component: cuda, pattern: 'nvidia-cuda-runtime(-cu(?P<series>\d\d))?', managers: [pip]}
  - {component: cuda, pattern: 'pytorch-cuda|cuda-runtime|cuda-libraries', managers: [conda]}
  - {component: cuda, pattern: 'cuda|cuda-toolkit|cuda-tools|nvidia-cuda-(toolkit|dev)'}
  - {component: cuda, pattern: 'cuda(-(?!compat|drivers)[a-z]+)*-(?P<series>\d+[-.]\d)', managers: [system]}
  - {component: cuda, pattern: 'cuda-version', managers: [conda]}
  - {component: cuda, pattern: 'cuda-(nvcc|compiler|cudart-dev|libraries-dev)|cudatoolkit-dev|nvcc_linux-\w+|cupti', managers: [conda]}

  - {component: cudnn, pattern: '(nvidia-)?cudnn(-cu\d\d)?'}
  - {component: cudnn, pattern: '(lib)?cudnn(?P<series>\d+)?(-dev)?(-cuda-\d+)?', managers: [conda, system]}
  - {component: nccl, pattern: '(nvidia-)?nccl(-cu\d\d)?'}
  - {component: nccl, pattern: 'libnccl(?P<series>\d)?(-dev)?', managers: [system]}
  - {component: driver, pattern: 'libcuda', managers: [system]}
  - {component: mpi, pattern: '(lib)?(openmpi|mpich|mvapich2?)\d*(-dev|-bin)?|spectrum-mpi|impi[-_]rt'}
  - {component: gcc, pattern: '(gxx|gcc)(_impl)?(_linux-\w+)?|(gcc|g\+\+)-?(?P<series>\d\d?)?', managers: [conda, system]}

# The series that a fix may name, besides those in the tables of frameworks and toolkits.
suggestions:
  python: ["3.6", "3.7", "3.8", "3.9", "3.10", "3.11", "3.12", "3.13", "3.14"]
  numpy: ["1.18", "1.19", "1.21", "1.23", "1.26", "2.0", "2.1"]
  protobuf: ["3.19", "4.25", "5.29", "6.33"]
  keras: ["2.6", "2.7", "2.8", "2.9", "2.10", "2.11", "2.12", "2.13", "2.14", "2.15", "3.5", "3.12"]
  horovod: ["0.19.5", "0.24.3", "0.28.1"]
  cudnn: ["5.1", "6.0", "7.6", "8.0", "8.1", "8.9", "9.3", "9.10"]
  nccl: ["2.8", "2.14", "2.19", "2.27"]
  gcc: ["5", "7", "8", "9", "10", "11", "12", "13", "14"]
