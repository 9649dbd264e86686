# The state of the cluster's nodes and workloads. One pod is enough.
apiVersion: otelsync/v1
kind: Layer
metadata: {name: cluster-metrics}
spec:
  config:
    receivers:
      k8s_cluster:
        collection_interval: 30s
    service:
      pipelines:
        metrics: {receivers: [k8s_cluster]}
