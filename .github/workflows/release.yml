name: release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  pack:
    runs-on: ubuntu-24.04
    container: node:20-bookworm
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - name: Check that the tag names the package's version
        if: github.ref_type == 'tag'
        run: test "$GITHUB_REF_NAME" = "v$(node -p 'require("./package.json").version')"
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: .ci/release
      - uses: actions/upload-artifact@v4
        with:
          name: release
          path: .cache/release/
          include-hidden-files: true
          if-no-files-found: error

  publish:
    if: github.ref_type == 'tag'
    needs: pack
    runs-on: ubuntu-24.04
    permissions:
      contents: write
      id-token: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: release
      # The npm of Node 24 publishes with the job's own identity, so no token is stored.
      - uses: actions/setup-node@v4
        with:
          node-version: 24
      - run: npm publish ./archil-bench-*.tgz
      - run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --generate-notes ./archil-bench-*.tgz bench.mjs
        env:
          GH_TOKEN: ${{ github.token }}
