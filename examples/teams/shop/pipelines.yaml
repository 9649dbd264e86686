# The shop team's own pipeline in the gateway: it sends that team's spans to its own backend too.
apiVersion: otelsync/v1
kind: Layer
metadata:
  name: pipelines
  namespace: shop
spec:
  attachTo: observability/gateway
  config:
    processors:
      filter:
        trace_conditions:
          - resource.attributes["k8s.namespace.name"] != "shop"
    exporters:
      otlp_http:
        endpoint: http://traces.shop:4318
    service:
      pipelines:
        traces: {receivers: [otlp], processors: [memory_limiter, filter, batch], exporters: [otlp_http]}
