# What the test suites can't cover, as they have no kubelet: a real container runtime, and collectors that really start.
name: kind
on:
  push:
    branches: [main]
permissions:
  contents: read
jobs:
  install:
    runs-on: ubuntu-24.04
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v5
      - id: kind
        uses: helm/kind-action@v1
        with:
          cluster_name: kind
          registry: true
      - uses: mamba-org/setup-micromamba@v3
        with:
          init-shell: none
      - run: rustup default 1.95
      - run: cargo run --locked --example image -- --arch amd64 --push localhost:5000/otelsync:test
      - name: Install, following this commit's examples
        env:
          TOKEN: ${{ github.token }}
          REGISTRY: ${{ steps.kind.outputs.LOCAL_REGISTRY }}
        run: |
          kubectl create namespace otelsync
          kubectl label namespace otelsync pod-security.kubernetes.io/enforce=restricted
          helm install otelsync charts/otelsync --namespace otelsync --wait --set replicas=2 \
            --set "image.repository=$REGISTRY/otelsync" --set image.tag=test \
            --set "repo.url=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" --set-string "repo.ref=$GITHUB_SHA" \
            --set repo.path=examples --set "credentials.gitToken.value=$TOKEN"
      - name: The collectors start, and outlast the daemon
        run: |
          kubectl wait --for=create --timeout=2m namespace/observability
          for workload in deployment/gateway daemonset/agent statefulset/scraper; do
            kubectl --namespace observability wait --for=create --timeout=2m "$workload-collector"
            kubectl --namespace observability rollout status --timeout=5m "$workload-collector"
          done
          kubectl --namespace otelsync exec deployment/otelsync -- otelsync doctor
          helm uninstall otelsync --namespace otelsync --wait
          kubectl --namespace observability rollout status deployment/gateway-collector
      - if: failure()
        run: kubectl --namespace otelsync logs --selector app.kubernetes.io/name=otelsync --tail 200
