# A typical B200 node. Drivers differ from site to site: add yours with --driver.
format: 1
arch: x86_64
gpus:
  - {model: NVIDIA B200, count: 8, capability: '10.0'}
