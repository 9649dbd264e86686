# What every collector has. To upgrade them all, change the image here.
apiVersion: otelsync/v1
kind: Layer
metadata:
  name: base
spec:
  image: otel/opentelemetry-collector-k8s:0.165.0
  resources:
    requests: {cpu: 50m, memory: 128Mi}
    limits: {memory: 512Mi}
  securityContext:
    allowPrivilegeEscalation: false
    capabilities: {drop: [ALL]}
    runAsNonRoot: true
    seccompProfile: {type: RuntimeDefault}
  config:
    processors:
      memory_limiter: {check_interval: 1s, limit_percentage: 80}
      batch:
    extensions:
      health_check:
    service:
      extensions: [health_check]
      pipelines:
        "*": {processors: [memory_limiter, batch]}
