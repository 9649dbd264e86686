# Adds the sending pod's names in every pipeline. It watches only the pods of its own node.
apiVersion: otelsync/v1
kind: Layer
metadata: {name: kubernetes-attributes-on-node}
spec:
  mode: daemonset
  config:
    processors:
      k8s_attributes:
        filter: {node_from_env_var: K8S_NODE_NAME}
        pod_association:
          - sources: [{from: resource_attribute, name: k8s.pod.uid}]
          - sources: [{from: resource_attribute, name: k8s.pod.ip}]
          - sources: [{from: connection}]
        extract:
          otel_annotations: true
          metadata:
            - container.image.name
            - k8s.cluster.uid
            - k8s.container.name
            - k8s.cronjob.name
            - k8s.daemonset.name
            - k8s.deployment.name
            - k8s.job.name
            - k8s.namespace.name
            - k8s.node.name
            - k8s.pod.name
            - k8s.pod.start_time
            - k8s.pod.uid
            - k8s.replicaset.name
            - k8s.statefulset.name
            - service.instance.id
            - service.name
            - service.namespace
            - service.version
    service:
      pipelines:
        "*": {processors: [k8s_attributes]}
