# A typical H100 node. Drivers differ from site to site: add yours with --driver.
format: 1
arch: x86_64
gpus:
  - {model: NVIDIA H100, count: 8, capability: '9.0'}
