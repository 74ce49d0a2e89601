# The checks that are too slow for every change.
name: Weekly

on:
  schedule:
    - cron: "17 3 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    container:
      image: debian:12
      options: --privileged # For the namespaces of test-old-linux and test-aarch64.
    timeout-minutes: 240
    strategy:
      fail-fast: false
      matrix:
        target: [test-address, stress, fuzz, test-released, test-sources, test-conda, test-old-linux, test-windows, test-aarch64]
    steps:
      - run: apt-get update && apt-get install --yes --no-install-recommends ca-certificates git make python3
      - uses: actions/checkout@11bd71901bbe5b1630ceea73d27597364c9af683 # v4.2.2
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@f457c30a868e4760d3a6fcea5f25dc655b8edf39 # v3
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE" && make ${{ matrix.target }}

  macos:
    runs-on: macos-latest
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@11bd71901bbe5b1630ceea73d27597364c9af683 # v4.2.2
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@f457c30a868e4760d3a6fcea5f25dc655b8edf39 # v3
      - run: make test-conda JOBS=3
