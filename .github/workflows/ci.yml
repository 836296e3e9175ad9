# The tests and the self-check on the systems whose back ends Linux can only imitate.
name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    name: ${{ matrix.name }}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        include:
          # These runners have a virtual Metal GPU.
          - { name: Metal, os: macos-latest, backend: metal }
          # These have WARP, Microsoft's software adapter.
          - { name: DX12 with FXC, os: windows-latest, backend: dx12, compiler: fxc }
          - { name: DX12 with DXC, os: windows-latest, backend: dx12, compiler: dynamicdxc }
    env:
      WGPU_BACKEND: ${{ matrix.backend }}
      WGPU_DX12_COMPILER: ${{ matrix.compiler }}
      # Otherwise the tests, which are debug builds, turn DX12's shader optimiser off.
      WGPU_DEBUG: "0"
    steps:
      - uses: actions/checkout@v4
      - name: Install Rust
        run: rustup toolchain install stable --profile minimal
      - name: Install DXC
        if: matrix.compiler == 'dynamicdxc'
        shell: pwsh
        run: |
          nuget install Microsoft.Direct3D.DXC -ExcludeVersion -OutputDirectory $env:RUNNER_TEMP
          "$env:RUNNER_TEMP/Microsoft.Direct3D.DXC/build/native/bin/x64" >> $env:GITHUB_PATH
      - run: cargo xtask verify
      - run: cargo xtask test
