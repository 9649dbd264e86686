name: release
on:
  push:
    tags: ["v*"]
permissions:
  contents: read
jobs:
  macos:
    runs-on: macos-15
    steps:
      - uses: actions/checkout@v5
      - run: rustup default 1.95
      - run: cargo build --profile image --features vendored-openssl --locked --bin otelsync
      - name: Check that the tag is the version
        run: test "$(target/image/otelsync --version)" = "otelsync ${GITHUB_REF_NAME#v}"
      - run: tar czf otelsync-macos-arm64.tar.gz LICENSE -C target/image otelsync
      - uses: actions/upload-artifact@v7
        with:
          name: macos
          path: otelsync-*.tar.gz

  publish:
    needs: macos
    permissions:
      contents: write
      packages: write
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
        with:
          # The upgrade test builds an earlier commit.
          fetch-depth: 0
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v3
        with:
          init-shell: none
      - run: rustup default 1.95
      - name: Let bubblewrap make user namespaces
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - name: Build the image and run it, and upgrade from the last release
        run: cargo test --locked --test release
      - uses: actions/download-artifact@v8
        with:
          name: macos
          path: dist
      - name: Push the image and the chart
        env:
          TOKEN: ${{ github.token }}
        run: |
          version="${GITHUB_REF_NAME#v}"
          image="ghcr.io/${GITHUB_REPOSITORY,,}"
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$TOKEN"
          cargo run --locked --example image -- --push "$image:$version"
          sed -i "s|repository: otelsync|repository: $image|" charts/otelsync/values.yaml
          sed "s|image: \"otelsync:|image: \"$image:|" charts/install.yaml >dist/install.yaml
          helm package charts/otelsync --destination dist
          helm push "dist/otelsync-$version.tgz" "oci://ghcr.io/${GITHUB_REPOSITORY_OWNER,,}/charts"
      - name: Release
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          for name in otelsync-linux-amd64 otelsync-linux-arm64; do
            tar czf "dist/$name.tar.gz" --transform "s|$name|otelsync|" LICENSE -C target/dist "$name"
            cp "target/dist/$name.cdx.json" dist
          done
          (cd dist && sha256sum -- * >../SHA256SUMS)
          gh release create "$GITHUB_REF_NAME" --generate-notes dist/* SHA256SUMS
