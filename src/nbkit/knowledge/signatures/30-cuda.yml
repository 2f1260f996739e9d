sources:
  cuda: &cuda https://docs.nvidia.com/cuda/cuda-runtime-api/group__CUDART__TYPES.html
  xid: &xid https://docs.nvidia.com/deploy/xid-errors/
  horovod: &horovod https://github.com/horovod/horovod/blob/v0.28.1/docs/troubleshooting.rst

signatures:
  - id: gpu-out-of-memory
    if_survived: unknown
    patterns: ['CUDA (error: )?out of memory', 'cuda runtime error \(2\) : out of memory', 'OOM when allocating tensor with .*GPU',
               'Allocator \(GPU_\w+\) ran out of memory trying to allocate \S+ \(rounded', 'Cuda failure (2 )?.out of memory',
               '(CUBLAS|CUDNN)_STATUS_ALLOC_FAILED', 'cudaMalloc failed: out of memory', 'RESOURCE_EXHAUSTED: Out of memory',
               'ResourceExhaustedError: +(OOM when|failed to allocate memory)', 'OOM when allocating tensor with shape\S+$',
               'HIP (error: )?out of memory', 'hipErrorOutOfMemory', 'XPU out of memory', 'cudaErrorMemoryAllocation', 'cupy\S*OutOfMemoryError', 'Failed to CUDA (calloc|malloc)', 'RESOURCE_EXHAUSTED: Failed to allocate request']
    components: [gpu, memory]
    message: The GPU ran out of memory.
    fix: Use a smaller batch size, mixed precision or gradient accumulation. Check with nvidia-smi that no
      other process is on that GPU, and that each rank is pinned to its own. If much is reserved but
      unallocated, set PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True. For TensorFlow, turn memory growth on; for JAX,
      set XLA_PYTHON_CLIENT_PREALLOCATE=false or XLA_PYTHON_CLIENT_MEM_FRACTION.
    source: https://pytorch.org/docs/stable/notes/faq.html
    examples: ['torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB',
               'OOM when allocating tensor with shape[64,3] and type float on /job:localhost/device:GPU:0 by allocator GPU_0_bfc']
  - id: gpu-memory-tight
    role: warning
    patterns: ['ran out of memory trying to allocate .*not a failure', 'Allocation of \d+ exceeds \d+% of (free )?system memory']
    components: [memory]
    message: TensorFlow is short of memory, but continues.
    fix: If the job is slow or dies later, use a smaller batch.
    source: https://github.com/tensorflow/tensorflow/issues/43546
    examples: ['Allocator (GPU_0_bfc) ran out of memory trying to allocate 2.1GiB with freed_by_count=0. The caller indicates that this is not a failure']
  - id: gpu-allocation-failed
    if_survived: unknown
    role: symptom
    patterns: ['CUDA_ERROR_OUT_OF_MEMORY', 'Dst tensor is not initialized', 'CUBLAS_STATUS_NOT_INITIALIZED',
               'Blas (x|S)?GEMM launch failed', 'BLAS operation using StreamExecutor without BLAS support']
    components: [gpu, memory]
    message: GPU memory could not be allocated, often because another process or rank is using it.
    fix: Check with nvidia-smi which processes use that GPU. Pin each rank to one GPU, set
      TF_FORCE_GPU_ALLOW_GROWTH=true, or use a smaller batch size.
    source: https://www.tensorflow.org/guide/gpu
    examples: ['E cuda_driver.cc:806] failed to allocate 10.2G from device: CUDA_ERROR_OUT_OF_MEMORY: out of memory']
  - id: driver-too-old
    patterns: ['driver version is insufficient for CUDA runtime', 'NVIDIA driver on your system is too old', 'CUDNN_STATUS_INSUFFICIENT_DRIVER',
               'cudaErrorInsufficientDriver', 'unsatisfied condition: cuda>=', 'API call is not supported in the installed CUDA driver']
    components: [driver, cuda]
    message: The NVIDIA driver is too old for this CUDA runtime.
    fix: Use a build for an older CUDA, or ask for a newer driver. `nbkit check STACK --driver V` names the versions that fit.
    source: *cuda
    examples: ['RuntimeError: CUDA error: CUDA driver version is insufficient for CUDA runtime version']
  - id: ptxas-older-than-gpu
    only_with: [no-code-for-gpu, ptx-too-new]
    patterns: ['ptxas does not support CC (?P<capability>[\d.]*\d)']
    components: [cuda, gpu]
    message: The ptxas in PATH is from a CUDA toolkit that is too old for compute capability $capability.
    fix: Load a newer CUDA module, or install nvidia-cuda-nvcc, and put its ptxas first in PATH.
    source: https://github.com/jax-ml/jax/issues/17976
    examples: ['Falling back to the CUDA driver for PTX compilation; ptxas does not support CC 8.9']
  - id: no-code-for-gpu
    patterns: ['no kernel image is available', 'device kernel image is invalid', 'CUDA_ERROR_NO_BINARY_FOR_GPU', 'CUDA_ERROR_INVALID_PTX',
               'is not compatible with the current PyTorch installation', 'CUDA error: invalid device function',
               'no longer supports this GPU', 'minimum required Cuda capability is', 'CUDNN_STATUS_(NOT_SUPPORTED_)?ARCH_MISMATCH',
               'nvrtc: error: invalid value for --gpu-architecture']
    components: [gpu, cuda]
    message: This build has no code for the GPU's architecture (its compute capability).
    fix: Use a build that supports this GPU. A new GPU needs a build for a newer CUDA, and an old GPU needs one for an
      older CUDA. `nbkit check STACK --gpu-model M` suggests one.
    source: *cuda
    examples: ['RuntimeError: CUDA error: no kernel image is available for execution on the device']
  - id: ptx-too-new
    patterns: ['PTX was compiled with an unsupported toolchain', 'CUDA_ERROR_UNSUPPORTED_PTX_VERSION']
    components: [driver, cuda]
    message: The driver is too old to compile code from this CUDA toolkit.
    fix: Ask for a newer driver, or use an older CUDA or a build with code for this GPU.
    source: *cuda
    examples: ['CUDA error: the provided PTX was compiled with an unsupported toolchain.']
  - id: fabric-manager-down
    patterns: ['system not yet initialized', 'CUDA_ERROR_SYSTEM_NOT_READY']
    components: [driver]
    message: On this NVSwitch node, the Fabric Manager is not running or does not match the driver's version.
    fix: Ask an administrator to start an nvidia-fabricmanager of the driver's exact version.
    source: *cuda
    examples: ['cudaGetDeviceCount(). Error 802: system not yet initialized']
  - id: driver-mismatch
    patterns: ['Driver/library version mismatch', 'unsupported display driver / cuda driver combination', 'CUDA_ERROR_SYSTEM_DRIVER_MISMATCH',
               'kernel version \S+ does not match DSO version', 'NVRM: API mismatch', 'RM has detected an NVML/RM version mismatch']
    components: [driver]
    message: The driver's libraries and its kernel module have different versions. This can happen after an
      update.
    fix: Have the node rebooted, or the module reloaded. In a container, remove the container's own libcuda
      (compat) from LD_LIBRARY_PATH.
    source: *cuda
    examples: ['Failed to initialize NVML: Driver/library version mismatch']
  - id: forward-compatibility-refused
    patterns: ['forward compatibility was attempted on non supported HW', 'CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE']
    components: [driver, cuda]
    message: CUDA's compat libraries were loaded, and they work only on data-centre GPUs.
    fix: Use an image with an older CUDA, take compat out of LD_LIBRARY_PATH, or upgrade the host's driver and reboot.
    source: *cuda
    examples: ['Error 804: forward compatibility was attempted on non supported HW']
  - id: stub-driver
    patterns: ['driver is a stub library', 'CUDA_ERROR_STUB_LIBRARY']
    components: [driver, cuda]
    message: The libcuda that was loaded is the toolkit's stub, which is only for linking.
    fix: Take the `stubs` folder out of LD_LIBRARY_PATH.
    source: *cuda
    examples: ['Error 34: CUDA driver is a stub library']
  - id: no-such-gpu
    patterns: ['invalid device ordinal', 'CUDA_ERROR_INVALID_DEVICE\b', 'visible_device_list. listed an invalid',
               'device >= 0 && device < num_gpus', 'device_id cuda:\d+ is out of range', 'AssertionError: Invalid device id', 'local rank \d+ is out of bounds']
    components: [gpu, slurm]
    message: A rank asked for a GPU number that it cannot see.
    fix: Choose the GPU by the local rank, and start no more ranks on a node than the GPUs that
      CUDA_VISIBLE_DEVICES and --gres allow. With --gpus-per-task each task sees only GPU 0, so use --gpus-per-node. With MIG, a process sees only one GPU.
    source: *cuda
    examples: ['RuntimeError: CUDA error: invalid device ordinal']
  - id: gpu-named-by-uuid
    patterns: ['invalid literal for int\(\) with base 10: .(GPU|MIG)-[0-9a-f]']
    components: [$package, gpu]
    message: CUDA_VISIBLE_DEVICES names GPUs by UUID, as PBS and MIG do, and this program expects numbers.
    fix: Upgrade the package. Or set CUDA_VISIBLE_DEVICES to the numbers that `nvidia-smi -L` shows for these UUIDs inside the job.
    source: https://docs.nvidia.com/cuda/cuda-c-programming-guide/index.html#env-vars
    examples: ["ValueError: invalid literal for int() with base 10: 'GPU-1a2b3c4d'"]
  - id: no-gpu
    patterns: ['Error: .*(no CUDA-capable device is detected|No CUDA GPUs are available|Found no NVIDIA driver|no GPUs found)',
               'couldn.t communicate with the NVIDIA driver', 'ImportError: libcuda\.so\S*: cannot open',
               'No supported gpu backend found', 'CUDAAccelerator. can not run on your system', 'Error: 0 active drivers', 'NVMLError_(DriverNotLoaded|LibraryNotFound)', 'Error: libnvidia-ml\.so\S* cannot open']
    components: [driver, gpu]
    message: No GPU or no NVIDIA driver was found.
    fix: Run on a GPU node and not a login node, ask for a GPU (--gres=gpu:1; a container needs --nv or --gpus), and check CUDA_VISIBLE_DEVICES.
    source: *horovod
    examples: ['RuntimeError: No CUDA GPUs are available', 'ImportError: libcuda.so.1: cannot open shared object file']
  - id: cpu-only-build
    patterns: ['Torch not compiled with CUDA enabled', 'Distributed package doesn.t have NCCL built in']
    components: [pytorch, cuda]
    message: This PyTorch is a CPU build.
    fix: Install a CUDA build (a +cu wheel, or conda-forge's pytorch=*=cuda*), and drop cpuonly.
    source: https://pytorch.org/get-started/locally/
    examples: ['AssertionError: Torch not compiled with CUDA enabled']
  - id: gpu-busy
    patterns: ['is/are busy or unavailable', 'devices are busy or unavailable', 'CUDA_ERROR_DEVICE_UNAVAILABLE']
    components: [gpu]
    message: The GPU is in use by another process, and is either full or in exclusive compute mode.
    fix: Run one process on each GPU. Check with nvidia-smi which process is using it.
    source: *cuda
    examples: ['RuntimeError: CUDA error: CUDA-capable device(s) is/are busy or unavailable']
  - id: mps-unreachable
    patterns: ['MPS client failed to connect to the MPS control daemon', 'MPS server is not ready to accept']
    components: [gpu, driver]
    message: CUDA is set to share the GPU through MPS, and the MPS daemon does not answer.
    fix: Start nvidia-cuda-mps-control in the job, or unset CUDA_MPS_PIPE_DIRECTORY. Another user's daemon may be left on the node.
    source: *cuda
    examples: ['Error 805: MPS client failed to connect to the MPS control daemon or the MPS server']
  - id: allocator-cannot-query-gpu
    role: symptom
    patterns: ['NVML_SUCCESS == r INTERNAL ASSERT FAILED']
    components: [gpu, memory]
    message: PyTorch could not query the GPU while it reported an error. On a MIG slice, this is how running out of memory appears.
    fix: Use a smaller batch size, or a larger slice or a whole GPU.
    source: https://github.com/pytorch/pytorch/blob/v2.11.0/c10/cuda/CUDACachingAllocator.cpp
    examples: ['RuntimeError: NVML_SUCCESS == r INTERNAL ASSERT FAILED at "CUDACachingAllocator.cpp":844, please report a bug to PyTorch.']
  - id: cublas-failed
    role: symptom
    confidence: low
    patterns: ['CUBLAS_STATUS_(EXECUTION_FAILED|INVALID_VALUE|NOT_SUPPORTED|INTERNAL_ERROR)']
    components: [cuda, gpu]
    message: A matrix product failed in cuBLAS. The usual causes are an earlier bad index, a type that this GPU lacks, or a cuBLAS from another CUDA.
    fix: Run with CUDA_LAUNCH_BLOCKING=1. Take the system's CUDA out of LD_LIBRARY_PATH, and use bf16 only on Ampere or newer.
    source: https://docs.nvidia.com/cuda/cublas/
    examples: ['RuntimeError: CUDA error: CUBLAS_STATUS_EXECUTION_FAILED when calling `cublasGemmEx`']
  - id: cuda-maths-library-failed
    role: symptom
    confidence: low
    patterns: ['cuSolver internal error', 'CUSOLVER_STATUS_INTERNAL_ERROR', 'CUFFT_INTERNAL_ERROR']
    components: [cuda, gpu]
    message: cuSOLVER or cuFFT could not start or run. Usually the GPU's memory is full, or this CUDA is too old for the GPU.
    fix: Leave GPU memory free (for JAX, XLA_PYTHON_CLIENT_PREALLOCATE=false), use a build for a newer CUDA, and take other CUDA versions out of LD_LIBRARY_PATH.
    source: https://github.com/google-deepmind/alphafold/issues/339
    examples: ['RuntimeError: cuSolver internal error']
  - id: gpu-hardware-fault
    patterns: ['uncorrectable (ECC|NVLink) error', 'CUDA_ERROR_(ECC|NVLINK)_UNCORRECTABLE', 'GPU has fallen off the bus', 'GPU is lost',
               'NVRM: Xid \S+ (48|64|74|79|94|95|119|120)\b', 'Unable to determine the device handle for GPU',
               'Invalid access of peer GPU memory over nvlink or a hardware error']
    components: [gpu]
    message: A GPU has a hardware fault, in its memory, its links or its firmware.
    fix: Leave this node out (--exclude), and ask an administrator to reset the GPU or reboot. If it recurs, the GPU must be replaced.
    source: *xid
    examples: ['RuntimeError: CUDA error: uncorrectable ECC error encountered', 'NVRM: Xid (PCI:0000:3b:00): 79, pid=1']
  - id: gpu-memory-repaired
    role: warning
    patterns: ['NVRM: Xid \S+ (63|92)\b']
    components: [gpu]
    message: A GPU had memory errors that it was able to correct.
    fix: Tell an administrator.
    source: *xid
    examples: ['NVRM: Xid (PCI:0000:3b:00): 63, Row Remapper']
  - id: kernel-assertion
    patterns: ['device-side assert triggered', 'thread: \[[\d,]+\] Assertion ']
    components: [cuda]
    message: A check inside a GPU kernel failed. Usually an index or a class label is out of range.
    fix: Compare the labels and indices with the number of classes or embeddings. To find the line that
      failed, set CUDA_LAUNCH_BLOCKING=1 or run on the CPU.
    source: *cuda
    examples: ['RuntimeError: CUDA error: device-side assert triggered']
  - id: label-out-of-range
    patterns: ['IndexError: Target (?P<label>-?\d+) is out of bounds', 'Received a label value of (?P<label>-?\d+) which is outside']
    message: The class label $label is outside the range of the model's outputs.
    fix: Labels must run from 0 to one less than the number of classes. Compare them with the size of the last layer.
    source: https://docs.pytorch.org/docs/stable/generated/torch.nn.CrossEntropyLoss.html
    examples: ['IndexError: Target 7 is out of bounds.', 'Received a label value of 10 which is outside the valid range of [0, 10)']
  - id: illegal-gpu-access
    role: symptom
    patterns: ['an illegal (memory access|instruction) was encountered', 'CUDA_ERROR_(ILLEGAL_ADDRESS|LAUNCH_FAILED)',
               'unspecified launch failure', 'NVRM: Xid \S+ (13|31|43)\b']
    components: [cuda, gpu]
    message: A GPU kernel accessed invalid memory or failed to finish.
    fix: Run with CUDA_LAUNCH_BLOCKING=1 to find the line, or under compute-sanitizer. If the same GPU fails
      every time, suspect that GPU.
    source: *xid
    examples: ['RuntimeError: CUDA error: an illegal memory access was encountered']
  - id: container-lost-gpus
    patterns: ['Failed to initialize NVML: Unknown Error']
    components: [driver]
    message: The container lost access to the GPUs. This can happen after systemd is reloaded.
    fix: Restart the container.
    source: https://github.com/NVIDIA/nvidia-docker/issues/1671
    examples: ['Failed to initialize NVML: Unknown Error']
  - id: cuda-did-not-start
    role: symptom
    patterns: ['CUDA unknown error - this may be due to', 'CUDA driver initialization failed']
    components: [driver]
    message: CUDA could not start, and does not say why.
    fix: Set CUDA_VISIBLE_DEVICES before Python starts. If nvidia-smi works and the error remains, have
      nvidia_uvm reloaded or the node rebooted.
    source: https://github.com/replicate/cog-svd/issues/11
    examples: ['RuntimeError: CUDA unknown error - this may be due to an incorrectly set up environment']
  - id: tensor-on-wrong-device
    patterns: ['Expected all tensors to be on the same device', 'No backend type associated with device type']
    components: [pytorch]
    message: A tensor is on the CPU, or on a GPU that is not this rank's.
    fix: Call torch.cuda.set_device(local_rank) first, and move the model and every batch to that device.
    source: https://github.com/Stability-AI/stablediffusion/issues/106
    examples: ['RuntimeError: Expected all tensors to be on the same device, but found at least two devices']
  - id: cuda-after-fork
    patterns: ['Cannot re-initialize CUDA in forked subprocess',
               'CUDA error: initialization error']
    components: [cuda, python]
    confidence: medium
    message: A forked process used CUDA after its parent had already initialised it.
    fix: Use the `spawn` start method, or keep CUDA out of the loader's workers.
    source: https://pytorch.org/docs/stable/notes/multiprocessing.html
    examples: ['RuntimeError: Cannot re-initialize CUDA in forked subprocess.']
  - id: cuda-libraries-mixed
    patterns: ['undefined symbol: (__nvJitLink|cublas|cusparse|cuda[A-Z])', 'symbol \w+,? version libcu(blas|dart|sparse)\S* not defined',
               'compiled with different CUDA (major )?versions',
               'nvrtc: error: failed to open (lib)?nvrtc-builtins']
    components: [cuda]
    message: Parts of two CUDA versions are mixed. This can happen when a system CUDA hides the framework's
      own.
    fix: Take the system's CUDA out of LD_LIBRARY_PATH (unload its module), and install all parts for one CUDA version.
    source: https://github.com/pytorch/pytorch/issues/111469
    examples: ['ImportError: libcusparse.so.12: undefined symbol: __nvJitLinkAddData_12_1, version libnvJitLink.so.12']
  - id: cudnn-too-old
    patterns: ['Loaded runtime CuDNN library: (?P<found>\S+) .*compiled with:? (?P<wanted>[\d.]*\d)',
               'compiled against \(?(?P<wanted>[\d, ]+)\)? but (found runtime version|linked against) \(?(?P<found>[\d, ]+)']
    components: [cudnn]
    message: cuDNN $found was loaded, but the framework was built with $wanted. It must be the same major version, and not older.
    fix: Install cuDNN $wanted (conda's cudnn, or pip's nvidia-cudnn), and take any other out of LD_LIBRARY_PATH.
    source: https://github.com/tensorflow/tensorflow/issues/60913
    examples: ['Loaded runtime CuDNN library: 8.1.0 but source was compiled with: 8.6.0.  CuDNN library needs']
  - id: cudnn-missing
    patterns: ['(Error: |Could not load library |Unable to load any of \W?)\S*(?P<library>libcudnn\w*\.so[.\d]*)\b.*(cannot open|undefined symbol|\})']
    components: [cudnn]
    message: $library cannot be loaded, or does not match the rest of cuDNN.
    fix: Install the cuDNN version that the framework was built with, and make its folder the only cuDNN in
      LD_LIBRARY_PATH.
    source: https://docs.nvidia.com/deeplearning/cudnn/
    examples: ['ImportError: libcudnn.so.7: cannot open shared object file: No such file or directory']
  - id: cudnn-too-new
    patterns: ['CUDNN_STATUS_EXECUTION_FAILED_CUDART']
    components: [cudnn, gpu]
    confidence: medium
    message: cuDNN could not run its kernels. It may be too new for the GPU.
    fix: On a V100 or older, pin cudnn=9.10.
    source: https://github.com/SciML/DeepEquilibriumNetworks.jl/issues/227
    examples: ['RuntimeError: cuDNN error: CUDNN_STATUS_EXECUTION_FAILED_CUDART']
  - id: cudnn-failed
    role: symptom
    patterns: ['CUDNN_STATUS_(INTERNAL_ERROR|NOT_INITIALIZED|EXECUTION_FAILED)', 'Failed to get convolution algorithm', 'DNN library (is not found|initialization failed)',
               'Unable to find a valid cuDNN algorithm', 'no valid convolution algorithms available',
               '(GET|FIND) was unable to find an engine to execute', 'CUDNN_STATUS_SUBLIBRARY_(LOADING_FAILED|VERSION_MISMATCH)',
               'RET_CHECK failure .* dnn != nullptr']
    components: [cudnn, gpu]
    message: cuDNN could not start or run. Most often the GPU's memory is already in use.
    fix: Set TF_FORCE_GPU_ALLOW_GROWTH=true (memory growth; for JAX, XLA_PYTHON_CLIENT_PREALLOCATE=false), and run one process on each
      GPU. Check that cuDNN is the version that the framework needs, and that no other is in LD_LIBRARY_PATH.
    source: https://github.com/tensorflow/tensorflow/issues/24496
    examples: ['E cuda_dnn.cc:329] Could not create cudnn handle: CUDNN_STATUS_INTERNAL_ERROR']
  - id: cuda-library-missing
    patterns: ['Error: \S*(?P<library>lib(cu(dart|blas|fft|rand|solver|sparse|pti)|nvrtc|nvToolsExt|nvJitLink)\w*\.so[.\d]*): cannot open']
    components: [cuda]
    message: $library was not found, so the installed CUDA version is not the one that this build needs.
    fix: Install that CUDA version (cudatoolkit, or its module) and put it in LD_LIBRARY_PATH, or use a build
      for your CUDA version. Horovod must be rebuilt with HOROVOD_CUDA_HOME.
    source: *horovod
    examples: ['ImportError: libcublas.so.9.0: cannot open shared object file: No such file or directory']
  - id: nccl-missing
    patterns: ['Error: \S*libnccl\.so[.\d]*: cannot open']
    components: [nccl]
    message: NCCL is not installed, or not on the library path.
    fix: Install nccl, or load its module, so that its folder is in LD_LIBRARY_PATH on every node.
    source: *horovod
    examples: ['OSError: libnccl.so.2: cannot open shared object file: No such file or directory']
  - id: tensorflow-lacks-cuda-library
    only_with: [fell-back-to-cpu]
    patterns: ['Could not (load dynamic|dlopen) library \W(?P<library>lib(?!cuda\.)cu\w+\.so[.\d]*)']
    components: [cuda, cudnn, tensorflow]
    message: TensorFlow could not load $library, so it ignored the GPUs and fell back to the CPU.
    fix: Install the CUDA (cudatoolkit) and cuDNN versions that this TensorFlow was built for, and put them in LD_LIBRARY_PATH.
      `nbkit check` names them; from 2.14, pip's tensorflow[and-cuda] installs them.
    source: https://github.com/tensorflow/tensorflow/issues/45930
    examples: ["Could not load dynamic library 'libcusolver.so.10'; dlerror: libcusolver.so.10: cannot open shared object file"]
  - id: fell-back-to-cpu
    role: symptom
    patterns: ['Skipping registering GPU devices', 'Cannot dlopen some GPU libraries', 'GPU may be present .* Falling back to cpu']
    components: [cuda, cudnn]
    message: A CUDA library did not load, so the GPUs were ignored and the job ran on the CPU.
    fix: Install the CUDA and cuDNN versions that the framework was built for (tensorflow[and-cuda], jax[cuda12]), and check LD_LIBRARY_PATH.
    source: https://github.com/tensorflow/tensorflow/issues/39132
    examples: ['Skipping registering GPU devices...']
  - id: no-gpu-for-tensorflow
    role: warning
    patterns: ['failed call to cuInit', 'Could not (load dynamic|dlopen) library \Wlibcuda\.so', 'Could not find cuda drivers on your machine']
    components: [driver, gpu]
    message: TensorFlow found no GPU or driver, and uses the CPU.
    fix: To use a GPU, run on a GPU node, ask for a GPU (--gres=gpu:1), and check CUDA_VISIBLE_DEVICES.
    source: *cuda
    examples: ['E cuda_driver.cc:271] failed call to cuInit: CUDA_ERROR_NO_DEVICE: no CUDA-capable device is detected']
  - id: no-libdevice
    patterns: ['libdevice not found at', 'libdevice is required by this HLO module', 'Failed to launch ptxas(?!.*Relying on driver)',
               'No PTX compilation provider is available',
               'Couldn.t (find|invoke) (a suitable version of )?ptxas(?!.*Relying on driver)']
    components: [cuda]
    message: XLA cannot find the CUDA compiler's files (libdevice, ptxas).
    fix: Install cuda-nvcc, and set XLA_FLAGS=--xla_gpu_cuda_data_dir to the folder that contains nvvm.
    source: https://github.com/tensorflow/tensorflow/issues/58681
    examples: ['INTERNAL: libdevice not found at ./libdevice.10.bc']
  - id: compiling-kernels
    role: warning
    patterns: ['not built with CUDA kernel binaries compatible with compute capability']
    components: [tensorflow, gpu]
    message: TensorFlow has no code for this GPU and compiles it now, which can take half an hour and looks like a hang.
    fix: Use a newer build. Or wait, and set CUDA_CACHE_MAXSIZE=4294967296 so that it compiles only once.
    source: https://github.com/tensorflow/tensorflow/issues/62320
    examples: ['TensorFlow was not built with CUDA kernel binaries compatible with compute capability 9.0.']
  - id: toolkit-older-than-gpu
    patterns: ['Value .(?P<arch>sm_\w+). is not defined for option', 'Unsupported gpu architecture .(?P<arch>\w+)']
    components: [cuda, gpu]
    message: This CUDA toolkit does not know the GPU architecture $arch.
    fix: Put a newer CUDA toolkit's ptxas and nvcc first in PATH. For an old GPU, use an older toolkit.
    source: https://github.com/tensorflow/tensorflow/issues/44750
    examples: ["ptxas fatal   : Value 'sm_86' is not defined for option 'gpu-name'"]
  - id: gcc-too-new-for-nvcc
    patterns: ['unsupported GNU version']
    components: [gcc, cuda]
    message: This GCC is newer than nvcc accepts.
    fix: Build with an older GCC (CC, CXX and CUDAHOSTCXX), or with a newer CUDA.
    source: https://docs.nvidia.com/cuda/cuda-installation-guide-linux/
    examples: ['error: #error -- unsupported GNU version! gcc versions later than 11 are not supported!']
