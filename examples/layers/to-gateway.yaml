# Sends every pipeline's data to the gateway.
apiVersion: otelsync/v1
kind: Layer
metadata:
  name: to-gateway
spec:
  config:
    exporters:
      otlp_grpc:
        endpoint: gateway-collector.observability:4317
        tls: {insecure: true}
    service:
      pipelines:
        "*": {exporters: [otlp_grpc]}
