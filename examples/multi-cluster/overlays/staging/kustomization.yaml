apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../base
patches:
  - target: {kind: OpenTelemetryCollector, name: edge}
    patch: |
      - op: replace
        path: /spec/config/exporters/otlp_grpc/endpoint
        value: staging-backend.example.com:4317
