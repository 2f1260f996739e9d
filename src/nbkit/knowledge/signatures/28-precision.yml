# Number formats, and kernels that need a certain GPU generation.
signatures:
  - id: no-bfloat16
    patterns: ['Bfloat16 is only supported on GPUs', 'Device does not support bfloat16', 'setup doesn.t support bf16', 'bf16 mixed precision requires', 'Type bf16 is not supported on your device',
               'Feature .\S*bf16\S*( with \S+)?.? requires \.target sm_80', 'tf32.? requires Ampere or a newer GPU']
    components: [gpu, $package]
    if_survived: warn
    message: The job asks for bfloat16 or TF32, which need an Ampere or newer GPU (compute capability 8.0). This GPU is
      older, or none is visible.
    fix: Use float16 instead (--fp16, --dtype half, precision="16-mixed"), or ask for an A100 or newer.
    source: https://github.com/vllm-project/vllm/blob/main/vllm/platforms/rocm.py
    examples: ['ValueError: Bfloat16 is only supported on GPUs with compute capability of at least 8.0.']
  - id: no-float8
    patterns: ['fp8e4nv (data type is )?not supported', 'compute capability 8\.9 or higher required for FP8', 'torch\._scaled_mm is only supported on',
               'FP8 quantized models is only supported on GPUs', 'quantization method \S+ is not supported for the current GPU']
    components: [gpu, $package]
    if_survived: warn
    message: The model's FP8 or quantised format needs a newer GPU. FP8 needs compute capability 8.9 (L40S, H100).
    fix: Use bf16 weights or another quantisation, or ask for a newer GPU.
    source: https://github.com/vllm-project/vllm/blob/main/vllm/config/vllm.py
    examples: ['ValueError("type fp8e4nv not supported in this architecture.")']
  - id: attention-needs-newer-gpu
    patterns: ['FlashAttention only supports Ampere GPUs or newer', 'FlashInfer requires GPUs with sm\d+', 'Expected is_sm(80|90|8x) .*to be true']
    components: [flash-attn, gpu]
    if_survived: warn
    message: This attention kernel needs a newer GPU. FlashAttention 2 needs Ampere (compute capability 8.0).
    fix: Use attn_implementation="sdpa" or "eager", or ask for an A100 or newer.
    source: https://github.com/Dao-AILab/flash-attention#installation-and-features
    examples: ['RuntimeError: FlashAttention only supports Ampere GPUs or newer.']
  - id: attention-needs-half-precision
    patterns: ['FlashAttention only supports? fp16']
    components: [flash-attn]
    if_survived: warn
    message: FlashAttention was given float32 tensors.
    fix: Load the model in bf16 or fp16 (torch_dtype), or run it under autocast.
    source: https://github.com/Dao-AILab/flash-attention/blob/main/csrc/flash_attn/flash_api.cpp
    examples: ['RuntimeError: FlashAttention only support fp16 and bf16 data type']
  - id: no-attention-kernel
    patterns: ['No operator found for .memory_efficient_attention', 'No available kernel\. +Aborting execution']
    components: [$package, gpu, pytorch]
    if_survived: warn
    message: No fast attention kernel accepts these inputs on this GPU, or xFormers was built for another PyTorch.
    fix: The lines nearby give each kernel's reason. Use fp16 or bf16, and install the xformers build for this torch
      (`python -m xformers.info`).
    source: https://github.com/pytorch/pytorch/blob/v2.11.0/aten/src/ATen/native/transformers/cuda/sdp_utils.cpp
    examples: ['NotImplementedError: No operator found for `memory_efficient_attention_forward` with inputs:']
  - id: half-precision-weights-scaled
    patterns: ['Attempting to unscale FP16 gradients', '_unscale_cuda. not implemented for .BFloat16']
    components: [pytorch, $package]
    if_survived: warn
    message: The gradient scaler of fp16 mixed precision was given trainable weights that are not float32.
    fix: Keep the trainable weights in float32 (do not load them with torch_dtype=float16), or use bf16 without a scaler.
    source: https://github.com/pytorch/pytorch/blob/v2.11.0/torch/distributed/fsdp/sharded_grad_scaler.py
    examples: ['ValueError: Attempting to unscale FP16 gradients.']
  - id: loss-scale-at-minimum
    patterns: ['Current loss scale already at minimum', 'Minimum loss scale reached']
    components: [deepspeed]
    message: The gradients overflow in fp16 even at the smallest loss scale.
    fix: Train in bf16, above all if the model was pretrained in it. Otherwise lower the learning rate, and look for bad input.
    source: https://github.com/deepspeedai/DeepSpeed/blob/HEAD/deepspeed/runtime/fp16/loss_scaler.py
    examples: ['Exception: Current loss scale already at minimum - cannot decrease scale anymore. Exiting run.']
  - id: operation-lacks-type
    patterns: ['"(?P<operation>\w+)" not implemented for .(?P<type>Half|BFloat16|Float8\w+)']
    components: [pytorch]
    if_survived: warn
    message: PyTorch has no $operation for the type $type on this device. Often the model is on the CPU by mistake.
    fix: Check that the job sees a GPU. Otherwise use float32 for this operation, or upgrade PyTorch.
    source: https://github.com/pytorch/pytorch/blob/v2.11.0/aten/src/ATen/Dispatch.h
    examples: ["RuntimeError: \"addmm_impl_cpu_\" not implemented for 'Half'"]
  - id: types-differ
    patterns: ['mat1 and mat2 (must|to) have the same dtype', 'Error: expected scalar type \w+ but found', 'Input type \(\S+\) and (weight|bias) type \(\S+\) should be the same',
               'Found dtype \w+ but expected', 'Must flatten tensors with uniform dtype', 'cannot be converted to type (at::|c10::)?Half without overflow',
               'expected both vectors to have same dtype', 'Expected query, key, and value to have the same dtype']
    components: [pytorch]
    if_survived: warn
    message: A tensor's type (dtype) or device does not fit the other values in an operation.
    fix: Give the model and its inputs the same dtype and device (.to), or run under torch.autocast. NumPy's arrays are
      float64 by default, and fp16 holds values only up to 65,504.
    source: https://docs.pytorch.org/docs/stable/amp.html
    examples: ['RuntimeError: mat1 and mat2 must have the same dtype, but got Float and BFloat16']
  - id: values-not-finite
    patterns: ['probability tensor contains either .inf., .nan. or element', 'gradients from .parameters. is non-finite', 'FloatingPointError: invalid value \((nan|inf)\) encountered',
               'found (NaN|Inf) in local (grad norm|forward loss)']
    components: [$package]
    message: The model's outputs or gradients became NaN or infinite.
    fix: Use bf16 or float32 instead of fp16, lower the learning rate, and check the input and the checkpoint. If it
      happens on one node only, suspect that node's GPU.
    source: https://github.com/pytorch/pytorch/blob/v2.11.0/torch/nn/utils/clip_grad.py
    examples: ['RuntimeError: probability tensor contains either `inf`, `nan` or element < 0']
  - id: not-deterministic
    patterns: ['Error: .*does not have a deterministic implementation', 'Error: Deterministic behavior was enabled with']
    components: [pytorch]
    if_survived: warn
    message: Deterministic algorithms were asked for, and an operation cannot provide one as configured.
    fix: Set CUBLAS_WORKSPACE_CONFIG=:4096:8 before Python starts, or pass warn_only=True to use_deterministic_algorithms.
    source: https://docs.pytorch.org/docs/stable/notes/randomness.html
    examples: ['RuntimeError: cumsum_cuda_kernel does not have a deterministic implementation, but you set']
  - id: bitsandbytes-without-cuda
    patterns: ['CUDA Setup failed despite (GPU|CUDA) being available', 'libbitsandbytes_cpu\.so: undefined symbol', 'Error.*Configured \w+ binary not found at']
    components: [bitsandbytes, cuda]
    if_survived: warn
    message: bitsandbytes has no library for this CUDA version, or cannot find CUDA's libraries.
    fix: Upgrade bitsandbytes, and run `python -m bitsandbytes` on a GPU node. Put PyTorch's CUDA in LD_LIBRARY_PATH, or
      set BNB_CUDA_VERSION.
    source: https://github.com/bitsandbytes-foundation/bitsandbytes/blob/main/bitsandbytes/cextension.py
    examples: ['CUDA Setup failed despite GPU being available. Please run the following command']
