# Takes OTLP from applications and from the other collectors, and sends it on.
apiVersion: opentelemetry.io/v1beta1
kind: OpenTelemetryCollector
metadata:
  name: gateway
  namespace: observability
  annotations:
    otelsync/layers: base
    otelsync/teams: shop
    # A team that is offered the receiver can read all that the gateway takes in.
    otelsync/offers: receivers.otlp, processors.memory_limiter, processors.batch
    otelsync/team-types: processors.filter, exporters.otlp_grpc, exporters.otlp_http
spec:
  replicas: 2
  resources:
    requests: {cpu: 100m, memory: 256Mi}
  config:
    receivers:
      otlp:
        protocols:
          grpc:
          http:
    exporters:
      # Put your backend here.
      debug:
    service:
      pipelines:
        traces: {receivers: [otlp], exporters: [debug]}
        metrics: {receivers: [otlp], exporters: [debug]}
        logs: {receivers: [otlp], exporters: [debug]}
