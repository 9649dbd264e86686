# Takes OTLP from applications and from the other two collectors, and sends it on.
apiVersion: opentelemetry.io/v1beta1
kind: OpenTelemetryCollector
metadata:
  name: gateway
  namespace: observability
spec:
  mode: deployment
  replicas: 2
  image: otel/opentelemetry-collector-k8s:0.165.0
  resources:
    requests: {cpu: 100m, memory: 256Mi}
    limits: {memory: 512Mi}
  securityContext:
    allowPrivilegeEscalation: false
    capabilities: {drop: [ALL]}
    runAsNonRoot: true
    seccompProfile: {type: RuntimeDefault}
  config:
    receivers:
      otlp:
        protocols:
          grpc:
          http:
    processors:
      memory_limiter: {check_interval: 1s, limit_percentage: 80}
      batch:
    exporters:
      # Put your backend here.
      debug:
    extensions:
      health_check:
    service:
      extensions: [health_check]
      pipelines:
        traces: {receivers: [otlp], processors: [memory_limiter, batch], exporters: [debug]}
        metrics: {receivers: [otlp], processors: [memory_limiter, batch], exporters: [debug]}
        logs: {receivers: [otlp], processors: [memory_limiter, batch], exporters: [debug]}
