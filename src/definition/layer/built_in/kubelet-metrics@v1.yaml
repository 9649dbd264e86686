# What each node's kubelet measures of the node, its pods and their containers.
apiVersion: otelsync/v1
kind: Layer
metadata: {name: kubelet-metrics}
spec:
  mode: daemonset
  env:
    - {name: K8S_NODE_IP, valueFrom: {fieldRef: {fieldPath: status.hostIP}}}
  config:
    receivers:
      kubelet_stats:
        auth_type: serviceAccount
        endpoint: ${env:K8S_NODE_IP}:10250
        collection_interval: 30s
    service:
      pipelines:
        metrics: {receivers: [kubelet_stats]}
