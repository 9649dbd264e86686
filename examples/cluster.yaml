# One pod that reports the state of the cluster, and its Events.
apiVersion: opentelemetry.io/v1beta1
kind: OpenTelemetryCollector
metadata:
  name: cluster
  namespace: observability
  labels:
    # With guarded rollouts, a change to all collectors is tried on this one first.
    otelsync/wave: "1"
  annotations:
    otelsync/layers: base, to-gateway, cluster-metrics@v1, cluster-events@v1
