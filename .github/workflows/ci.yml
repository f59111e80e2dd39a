# Tests and builds on Linux, macOS and Windows, and packs one DSH tarball with every binary.
name: CI

on:
  push:
    branches: [main]
    tags: ['v*']
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

env:
  CARGO_TERM_COLOR: always
  RUSTUP_TOOLCHAIN: 1.95.0

defaults:
  run:
    shell: bash

jobs:
  everything:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile default
      - name: Let the agents' sandboxes run
        run: |
          sudo apt-get update
          sudo apt-get install --yes bubblewrap socat
          sudo sysctl --write kernel.apparmor_restrict_unprivileged_userns=0
      - uses: taiki-e/install-action@v2
        with:
          tool: cargo-nextest
      - run: scripts/test

  install:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: scripts/check-install

  build:
    strategy:
      fail-fast: false
      matrix:
        # Platforms have Node's names, by which the plugin picks its binary. An older Linux asks for an older glibc.
        # The tests that Windows leaves out need a POSIX shell.
        include:
          - { platform: linux-x64, runner: ubuntu-22.04 }
          - { platform: linux-arm64, runner: ubuntu-22.04-arm }
          - { platform: darwin-arm64, runner: macos-15 }
          - { platform: win32-x64, runner: windows-2025, suffix: .exe, tests: --lib }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    steps:
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v4
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - uses: taiki-e/install-action@v2
        with:
          tool: cargo-nextest
      - run: scripts/nextest ${{ matrix.tests }}
      - run: cargo test --locked --workspace --doc
      - run: cargo build --locked --release --bin laneway
      - name: Start and stop a daemon
        run: |
          target/release/laneway daemon start
          target/release/laneway jobs
          target/release/laneway daemon stop
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.platform }}
          path: target/release/laneway${{ matrix.suffix }}
          if-no-files-found: error

  pack:
    needs: [everything, install, build]
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          path: binaries
      - run: |
          chmod +x binaries/linux-x64/laneway
          scripts/dist binaries/linux-x64/laneway dist binaries
      - uses: actions/upload-artifact@v4
        with:
          name: dsh-laneway
          path: dist
