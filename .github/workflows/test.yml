# This workflow has not yet run. docs/platforms.md says what has.
name: test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

env:
  FOSPHORPY_RECORDINGS: none # the real recordings are other people's, and are not in the repository

jobs:
  linux:
    runs-on: ubuntu-latest
    container: debian:12
    timeout-minutes: 30
    steps:
      - run: apt-get update -qq && apt-get install -y -qq --no-install-recommends ca-certificates git python3 python3-venv
      - uses: actions/checkout@v4
      - run: .ci/run

  windows:
    runs-on: windows-latest
    timeout-minutes: 60
    env:
      PYTHON: python
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      # The runner has only OpenGL 1.1, a small screen, and no OpenCL.
      - uses: ssciwr/setup-mesa-dist-win@v3
      - run: Set-DisplayResolution -Width 1920 -Height 1080 -Force
        shell: powershell
      - run: scripts\run.cmd --doctor
        shell: cmd
      - run: scripts\test.cmd
        shell: cmd

  macos:
    runs-on: macos-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: scripts/run --doctor
      - run: scripts/test
