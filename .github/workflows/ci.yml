name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    runs-on: ubuntu-24.04
    # The image has the CUDA toolkit, so the kernels are compiled. No test needs a GPU.
    container:
      image: nvidia/cuda:13.0.0-devel-ubuntu24.04
      # MPI needs shared memory, and the sanitizers need to trace and to fix the address layout.
      options: --shm-size=2g --cap-add=SYS_PTRACE --security-opt=seccomp=unconfined
    timeout-minutes: 60
    steps:
      - name: Install git, so that the checkout is a repository
        run: |
          apt-get update -qq && apt-get install -y -qq --no-install-recommends git ca-certificates
          git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - uses: actions/checkout@v4
      - run: .ci/run
