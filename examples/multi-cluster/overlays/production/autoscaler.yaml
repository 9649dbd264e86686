apiVersion: opentelemetry.io/v1beta1
kind: OpenTelemetryCollector
metadata:
  name: edge
  namespace: telemetry
spec:
  autoscaler:
    minReplicas: 3
    maxReplicas: 12
