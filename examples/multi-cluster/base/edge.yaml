apiVersion: opentelemetry.io/v1beta1
kind: OpenTelemetryCollector
metadata:
  name: edge
  namespace: telemetry
spec:
  image: otel/opentelemetry-collector-k8s:0.165.0
  resources:
    requests: {cpu: 100m, memory: 256Mi}
  config:
    receivers:
      otlp:
        protocols:
          grpc: {}
    exporters:
      otlp_grpc:
        endpoint: backend.example.com:4317
        headers:
          # Each cluster's daemon is started with --var cluster=NAME.
          x-cluster: ${var:cluster}
    service:
      pipelines:
        traces: {receivers: [otlp], exporters: [otlp_grpc]}
