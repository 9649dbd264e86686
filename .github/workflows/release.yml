name: release
on:
  push:
    tags: ["v*"]
permissions:
  contents: read
jobs:
  binaries:
    strategy:
      matrix:
        include:
          - {runner: ubuntu-22.04, name: linux-amd64}
          - {runner: ubuntu-22.04-arm, name: linux-arm64}
          - {runner: macos-14, name: macos-arm64}
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v5
      - run: rustup default 1.95
      - run: cargo build --release --locked --bin otelsync
      - name: Check that the tag is the version
        run: test "$(target/release/otelsync --version)" = "otelsync ${GITHUB_REF_NAME#v}"
      - run: tar czf otelsync-${{ matrix.name }}.tar.gz LICENSE -C target/release otelsync
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.name }}
          path: otelsync-*.tar.gz

  images:
    needs: binaries
    permissions:
      contents: read
      packages: write
    strategy:
      matrix:
        include:
          - {runner: ubuntu-24.04, arch: amd64}
          - {runner: ubuntu-24.04-arm, arch: arm64}
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v5
      - env:
          TOKEN: ${{ github.token }}
        run: |
          image="ghcr.io/${GITHUB_REPOSITORY,,}:${GITHUB_REF_NAME#v}-${{ matrix.arch }}"
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$TOKEN"
          docker build --file Containerfile --tag "$image" .
          docker push "$image"

  publish:
    needs: images
    permissions:
      contents: write
      packages: write
    runs-on: ubuntu-24.04
    env:
      GH_TOKEN: ${{ github.token }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/download-artifact@v5
        with:
          path: dist
          merge-multiple: true
      - name: Join the images, and push the chart
        run: |
          version="${GITHUB_REF_NAME#v}"
          image="ghcr.io/${GITHUB_REPOSITORY,,}"
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          docker buildx imagetools create --tag "$image:$version" "$image:$version-amd64" "$image:$version-arm64"
          sed -i "s|repository: otelsync|repository: $image|" charts/otelsync/values.yaml
          sed "s|image: \"otelsync:|image: \"$image:|" charts/install.yaml >dist/install.yaml
          helm package charts/otelsync --version "$version" --app-version "$version" --destination dist
          helm push "dist/otelsync-$version.tgz" "oci://ghcr.io/${GITHUB_REPOSITORY_OWNER,,}/charts"
      - name: Release
        run: |
          (cd dist && sha256sum -- * >../SHA256SUMS)
          gh release create "$GITHUB_REF_NAME" --generate-notes dist/* SHA256SUMS
