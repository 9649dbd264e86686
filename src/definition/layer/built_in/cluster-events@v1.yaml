# The cluster's Events, as logs. One pod is enough.
apiVersion: otelsync/v1
kind: Layer
metadata: {name: cluster-events}
spec:
  config:
    receivers:
      k8s_objects/events:
        objects:
          - {name: events, group: events.k8s.io, mode: watch, exclude_watch_type: [DELETED]}
    service:
      pipelines:
        logs: {receivers: [k8s_objects/events]}
