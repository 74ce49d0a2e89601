# Builds every package from a tag such as v0.1.0, and leaves them in a draft of the release.
name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  build:
    runs-on: ubuntu-latest
    container: debian:12
    timeout-minutes: 240
    env:
      NEWEST_ONLY: 1 # Never an older source than Debian's latest.
    steps:
      - run: apt-get update && apt-get install --yes --no-install-recommends ca-certificates git make python3
      - uses: actions/checkout@11bd71901bbe5b1630ceea73d27597364c9af683 # v4.2.2
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@f457c30a868e4760d3a6fcea5f25dc655b8edf39 # v3
      - name: The tag is the project's version
        run: grep -F "project(anabranch VERSION ${GITHUB_REF_NAME#v} " CMakeLists.txt
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE" && make test-packages test-wheel test-windows
      - run: make release
      - uses: actions/upload-artifact@ea165f8d65b6e75b540449e92b4886f43607fa02 # v4.6.2
        with:
          name: packages
          path: build/packages
          if-no-files-found: error

  draft:
    needs: build
    runs-on: ubuntu-latest
    timeout-minutes: 15
    permissions:
      contents: write # To make the release.
    steps:
      - uses: actions/download-artifact@d3f86a106a0bac45b974a628896c90dbdf5c8093 # v4.3.0
        with:
          name: packages
      - run: |
          sha256sum --check SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes -- *
        env:
          GH_REPO: ${{ github.repository }}
          GH_TOKEN: ${{ github.token }}
