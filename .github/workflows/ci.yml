name: CI
on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  pocl:
    runs-on: ubuntu-latest
    container:
      image: debian:12 # The formatter's version decides the layout.
      options: --privileged # rusticl runs in a namespace of its own.
    timeout-minutes: 90
    steps:
      - run: apt-get update && apt-get install -y --no-install-recommends git ca-certificates python3-venv
      - uses: actions/checkout@v4
      - name: Install the CUDA headers and NVRTC, which compile the CUDA kernels without a GPU
        run: |
          git config --global --add safe.directory "$PWD"
          python3 -m venv /opt/cuda
          /opt/cuda/bin/pip install 'nvidia-cuda-nvrtc==13.0.*' 'nvidia-cuda-runtime==13.0.*'
          root=$(echo /opt/cuda/lib/python3*/site-packages/nvidia/cu13)
          echo "CUDA_PATH=$root" >>"$GITHUB_ENV"
          echo "LD_LIBRARY_PATH=$root/lib" >>"$GITHUB_ENV"
      - run: .ci/run

  gpu:
    # Never for pull requests: they would run a stranger's code on the owner's machine.
    if: github.event_name == 'push' && vars.HAS_GPU_RUNNER == 'true'
    runs-on: [self-hosted, linux, gpu]
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - run: PRESET=dev scripts/test
      - run: scripts/gpu-check build/dev sanitize bench
