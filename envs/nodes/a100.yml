# A typical A100 node. Drivers differ from site to site: add yours with --driver.
format: 1
arch: x86_64
gpus:
  - {model: NVIDIA A100, count: 4, capability: '8.0'}
