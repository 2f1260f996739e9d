# AMD's stack. HIP repeats many of CUDA's messages, so these rows come before CUDA's.
signatures:
  - id: no-code-for-amd-gpu
    patterns: ['HIP error: (invalid device function|no kernel image is available)', 'hipErrorNoBinaryForGpu', 'hipErrorInvalidDeviceFunction',
               'rocBLAS error: Cannot read \S*TensileLibrary', 'HSA_STATUS_ERROR_INVALID_ISA\b']
    components: [rocm, gpu]
    message: This ROCm build has no code for the GPU's architecture (its gfx target).
    fix: Compare `rocminfo | grep gfx` with torch.cuda.get_arch_list(), and install a build for that target, or rebuild
      with PYTORCH_ROCM_ARCH. Unset HSA_OVERRIDE_GFX_VERSION, unless the GPU is a consumer model that needs it.
    source: https://github.com/ROCm/rocBLAS/issues/1339
    examples: ['RuntimeError: HIP error: invalid device function', 'rocBLAS error: Cannot read /opt/rocm/lib/rocblas/library/TensileLibrary.dat: Illegal seek']
  - id: miopen-cache-shared
    if_survived: warn
    patterns: ['error while accessing SQLite database: (disk I/O|locking protocol|database is locked|unable to open|attempt to write|database disk image)',
               'sqlite_db\.cpp:\d+: (open memvfs|Cannot open database file|Timeout while waiting)', 'filesystem error: .*miopen']
    components: [rocm, miopen, disk]
    message: MIOpen cannot use its kernel database. By default that is in your home folder, and its locks often fail on a
      shared file system.
    fix: Create a node-local folder for each job, such as /tmp/$$USER-miopen-$$SLURM_JOB_ID, and set MIOPEN_USER_DB_PATH and
      MIOPEN_CUSTOM_CACHE_DIR to it.
    source: https://github.com/ROCm/MIOpen/issues/2214
    examples: ['MIOpen Error: sqlite_db.cpp:209: Internal error while accessing SQLite database: locking protocol']
  - id: miopen-failed
    role: symptom
    patterns: ['Error: miopenStatus(Internal|Unknown)Error']
    components: [rocm, miopen]
    message: MIOpen failed. Most often it cannot write its cache, or compile a kernel.
    fix: Set MIOPEN_USER_DB_PATH and MIOPEN_CUSTOM_CACHE_DIR to an empty node-local folder. MIOPEN_ENABLE_LOGGING=1 shows more.
    source: https://github.com/pytorch/pytorch/issues/60477
    examples: ['RuntimeError: miopenStatusInternalError']
  - id: no-amd-gpu
    patterns: ['No HIP GPUs are available', 'Error.*no ROCm-capable device is detected', '\bhipErrorNoDevice\b', 'Unable to open /dev/kfd', 'ROCk module is NOT loaded']
    components: [rocm, gpu, driver]
    if_survived: warn
    message: No AMD GPU was found, or this user may not open it.
    fix: Ask for a GPU, and check ROCR_VISIBLE_DEVICES. A container needs --rocm (in Docker, /dev/kfd and /dev/dri), and
      your account must be in the group that owns /dev/kfd (render or video).
    source: https://github.com/ROCm/clr/blob/HEAD/hipamd/src/hip_error.cpp
    examples: ['RuntimeError: No HIP GPUs are available']
  - id: amd-gpu-lists-conflict
    patterns: ['HIP_VISIBLE_DEVICES contains more devices than ROCR_VISIBLE_DEVICES', 'Please use HIP_VISIBLE_DEVICES instead of ROCR_VISIBLE_DEVICES']
    components: [rocm, slurm, $package]
    message: The scheduler's ROCR_VISIBLE_DEVICES conflicts with how this program chooses its GPUs.
    fix: Set only one of the two. In the job step, copy ROCR_VISIBLE_DEVICES to HIP_VISIBLE_DEVICES, and unset it.
    source: https://github.com/pytorch/pytorch/blob/v2.11.0/torch/cuda/__init__.py
    examples: ['RuntimeError: HIP_VISIBLE_DEVICES contains more devices than ROCR_VISIBLE_DEVICES']
  - id: amd-ipc-failed
    patterns: ['hipIpcGetMemHandle failed']
    confidence: medium
    components: [rocm, nccl]
    message: RCCL could not share GPU memory between ranks. Often ROCm and the node's driver use different methods.
    fix: Set HSA_ENABLE_IPC_MODE_LEGACY=0 (on an older driver, 1), or use a ROCm version close to the driver's.
      Ranks in separate containers need --ipc=host and --pid=host. NCCL_P2P_DISABLE=1 is a workaround.
    source: https://github.com/ROCm/rccl/blob/develop/src/transport/p2p.cc
    examples: ['NCCL WARN hipIpcGetMemHandle failed : invalid argument']
  - id: amd-gpu-out-of-resources
    patterns: ['HSA_STATUS_ERROR_OUT_OF_RESOURCES']
    confidence: medium
    components: [rocm, gpu, memory]
    message: The ROCm runtime could not allocate memory or queues for a kernel.
    fix: Leave more GPU memory free, with a smaller batch size, and run fewer processes on each GPU.
    source: https://github.com/ROCm/ROCR-Runtime/blob/HEAD/runtime/hsa-runtime/core/runtime/hsa.cpp
    examples: ['Callback: Queue 0x1 Aborting with error : HSA_STATUS_ERROR_OUT_OF_RESOURCES: The runtime failed to allocate']
  - id: amd-gpu-memory-fault
    role: symptom
    patterns: ['Memory access fault by GPU node', 'HSA_STATUS_ERROR_(MEMORY_APERTURE_VIOLATION|MEMORY_FAULT|EXCEPTION)']
    components: [rocm, gpu]
    message: A kernel on an AMD GPU accessed invalid memory, or failed a check such as that of an index.
    fix: Run with AMD_SERIALIZE_KERNEL=3 and HIP_LAUNCH_BLOCKING=1 to find the kernel. Check indices and labels, and that
      the extensions match this ROCm. Code that relies on unified memory needs HSA_XNACK=1.
    source: https://github.com/ROCm/ROCR-Runtime/blob/HEAD/runtime/hsa-runtime/core/runtime/runtime.cpp
    examples: ['Memory access fault by GPU node-4 (Agent handle: 0x1) on address 0x2. Reason: Page not present or supervisor privilege.']
  - id: amd-gpu-hung
    role: symptom
    patterns: ['HW Exception by GPU node', 'amdgpu.*(GPU reset begin|ring \S+ timeout)']
    components: [rocm, gpu]
    message: An AMD GPU hung or reported a hardware error, and was reset.
    fix: Run again on another node (--exclude). If only this node fails, tell an administrator; otherwise try another ROCm version.
    source: https://github.com/ROCm/ROCR-Runtime/blob/HEAD/runtime/hsa-runtime/core/runtime/runtime.cpp
    examples: ['HW Exception by GPU node-2 (Agent handle: 0x1) reason :GPU Hang']
  - id: rocm-library-missing
    patterns: ['(Error|libraries): \S*(?P<library>lib(amdhip64|hip[a-z]+|roc[a-z_]+(64)?|rccl|MIOpen|hsa-runtime64|amd_smi)\.so[.\d]*): cannot open']
    components: [rocm]
    if_survived: warn
    message: $library was not found, so the ROCm on this node is not the version that this build needs.
    fix: Load the module of that ROCm version, so that it is in LD_LIBRARY_PATH, or install a build for the node's ROCm.
    source: https://rocm.docs.amd.com/projects/install-on-linux/en/latest/install/post-install.html
    examples: ['ImportError: libamdhip64.so.6: cannot open shared object file: No such file or directory']
