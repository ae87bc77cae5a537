name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  build:
    strategy:
      matrix:
        include:
          - { runner: ubuntu-24.04, name: x86_64-linux }
          - { runner: ubuntu-24.04-arm, name: aarch64-linux }
          - { runner: macos-15, name: aarch64-macos }
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      - run: cargo build --release --locked
      - name: Check that it is static
        if: runner.os == 'Linux'
        run: file target/release/stanchion | grep 'statically linked'
      - name: Check that it judges
        run: target/release/stanchion policy check --policy tests/site.toml tests/cases/*.toml
      - run: tar czf "stanchion-${{ matrix.name }}.tar.gz" install.sh LICENSE README.md docs -C target/release stanchion
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.name }}
          path: stanchion-*.tar.gz

  publish:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: sha256sum stanchion-*.tar.gz > SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --generate-notes stanchion-*.tar.gz SHA256SUMS
        env:
          GH_TOKEN: ${{ github.token }}
