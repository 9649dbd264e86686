# Definitions that each try one thing. The first document holds what the others have unless they say otherwise.
spec:
  image: otel/opentelemetry-collector-contrib:0.165.0
  config:
    receivers: {otlp: {protocols: {grpc: {}}}}
    exporters: {debug: {}}
    service: {pipelines: {traces: {receivers: [otlp], exporters: [debug]}}}
---
# An ordinary collector. The test spoils this one's objects, to show that it notices.
spec:
  config:
    receivers: {otlp: {protocols: {grpc: {}, http: {}}}}
    processors: {k8sattributes: {}}
    exporters: {debug: {}}
    extensions: {health_check: {}}
    service:
      extensions: [health_check]
      pipelines: {traces: {receivers: [otlp], processors: [k8sattributes], exporters: [debug]}}
---
spec:
  hostPID: true
  volumes: [{name: logs, hostPath: {path: /var/log}}]
  volumeMounts: [{name: logs, mountPath: /var/log, readOnly: true}]
---
spec: {hostUsers: false, replicas: 0, terminationGracePeriodSeconds: 0}
---
spec: {sessionAffinity: ClientIP, sessionAffinityConfig: {clientIP: {timeoutSeconds: 60}}}
---
spec: {ports: [{name: web, port: 80, targetPort: 8080}]}
---
spec: {ports: [{name: web, port: 8080, nodePort: 30080}]}
---
spec: {ports: [{port: 8080}]}
---
spec: {ports: [{name: Not_Valid, port: 8080}]}
---
spec: {podDisruptionBudget: {}}
---
spec: {podDisruptionBudget: {minAvailable: 1, maxUnavailable: 1}}
---
spec: {autoscaler: {minReplicas: 2}}
---
spec: {autoscaler: {minReplicas: 3, maxReplicas: 2}}
---
spec: {replicas: 5, autoscaler: {minReplicas: 1, maxReplicas: 2}}
---
spec: {mode: daemonset, autoscaler: {maxReplicas: 2}}
---
spec:
  autoscaler:
    maxReplicas: 2
    metrics: [{type: External, external: {metric: {name: lag}, target: {type: Value, value: "1"}}}]
---
spec: {mode: daemonset, deploymentUpdateStrategy: {type: Recreate}}
---
spec: {noSuchField: true}
---
spec: {ingress: {type: ingress, ruleType: subdomain}}
---
spec: {ingress: {type: ingress, hostname: "*"}}
---
spec: {ingress: {type: ingress, hostname: "*.example.com"}}
---
spec: {httpRoute: {enabled: true, gateway: ""}}
---
spec: {env: [{name: A, value: first}, {name: B, value: $(A)}, {name: A, value: second}]}
---
spec: {args: {a: "1", a-b: "2"}}
---
spec: {configmaps: [{name: with.dots, mountpath: /dir}]}
---
metadata:
  annotations: {service.beta.openshift.io/serving-cert-secret-name: mine}
---
metadata:
  name: with.dot
---
metadata:
  name: forty-three-letters-make-one-name-too-long1
---
spec: {targetAllocator: {enabled: true}}
---
spec:
  mode: statefulset
  targetAllocator: {enabled: true, allocationStrategy: least-weighted}
  config:
    receivers: {prometheus: {config: {scrape_configs: [{job_name: a, static_configs: [{targets: ["a.test:80"]}]}]}}}
    exporters: {debug: {}}
    service: {pipelines: {metrics: {receivers: [prometheus], exporters: [debug]}}}
---
spec:
  mode: statefulset
  targetAllocator: {enabled: true, prometheusCR: {enabled: true, denyNamespaces: [shop], serviceMonitorSelector: {}}}
  config:
    receivers: {prometheus: {config: {scrape_configs: []}}}
    exporters: {debug: {}}
    service: {pipelines: {metrics: {receivers: [prometheus], exporters: [debug]}}}
---
# Keys that only hold anchors, a receiver that no pipeline uses, and a connector.
spec:
  config:
    x-retry: {enabled: true}
    anchors: {a: b}
    receivers: {otlp: {protocols: {grpc: {}}}, zipkin: {}}
    connectors: {count: {}}
    exporters: {debug: {}}
    service:
      pipelines:
        traces: {receivers: [otlp], exporters: [count]}
        metrics: {receivers: [count], exporters: [debug]}
---
spec:
  config:
    receivers: {otlp: {protocols: {grpc: {}}}}
    exporters: {debug: {}}
    extentions: {health_check: {}}
    service: {pipelines: {traces: {receivers: [otlp], exporters: [debug]}}}
---
spec:
  config:
    receivers: {otlp: {protocols: {grpc: {}}}}
    exporters: {debug: {}}
    service: {pipelines: {traces: {receivers: [otlp], exporters: [undefined]}}}
---
spec:
  env: [{name: PORT, value: "5317"}]
  config:
    receivers: {otlp: {protocols: {grpc: {endpoint: "0.0.0.0:${env:PORT}"}}}}
    exporters: {debug: {}}
    service: {pipelines: {traces: {receivers: [otlp], exporters: [debug]}}}
---
spec:
  config:
    receivers: {otlp: {protocols: {grpc: {}}}}
    exporters: {debug: {}}
    service:
      telemetry: {metrics: {level: none}}
      pipelines: {traces: {receivers: [otlp], exporters: [debug]}}
---
spec:
  config:
    receivers: {otlp: {protocols: {grpc: {}}}}
    exporters: {debug: {}}
    extensions: {health_check: {endpoint: "0.0.0.0:13133", tls: {cert_file: /a, key_file: /b}}}
    service:
      extensions: [health_check]
      pipelines: {traces: {receivers: [otlp], exporters: [debug]}}
---
spec:
  config:
    receivers: {otlp: {protocols: {grpc: {}}}}
    exporters: {debug: {}}
    extensions: {health_check: {endpoint: "localhost:13133"}}
    service:
      extensions: [health_check]
      pipelines: {traces: {receivers: [otlp], exporters: [debug]}}
---
spec:
  image: jaegertracing/jaeger:2.10.0
  config:
    receivers: {otlp: {protocols: {grpc: {}}}}
    exporters: {debug: {}}
    extensions: {jaeger_query: {grpc: {endpoint: "0.0.0.0:16685"}}}
    service:
      extensions: [jaeger_query]
      pipelines: {traces: {receivers: [otlp], exporters: [debug]}}
---
spec:
  config:
    receivers: {otlp: {protocols: {grpc: {}}}}
    exporters: {debug: {}}
    extensions:
      k8s_leader_elector: {lease_name: leader, lease_namespace: shop}
      k8s_observer: {observe_pods: true, observe_nodes: true, observe_services: true}
    service:
      extensions: [k8s_leader_elector, k8s_observer]
      pipelines: {traces: {receivers: [otlp], exporters: [debug]}}
---
spec:
  config:
    receivers: {datadog: {}}
    exporters: {debug: {}}
    service: {pipelines: {traces: {receivers: [datadog], exporters: [debug]}}}
---
spec:
  config:
    receivers: {otlp: {protocols: {grpc: {endpoint: "${file:/etc/address}"}}}}
    exporters: {debug: {}}
    service: {pipelines: {traces: {receivers: [otlp], exporters: [debug]}}}
---
spec:
  config:
    receivers: {otlp: {protocols: {http: {endpoint: "http://0.0.0.0:4318"}}}}
    exporters: {debug: {}}
    service: {pipelines: {traces: {receivers: [otlp], exporters: [debug]}}}
---
spec:
  image: public.ecr.aws/aws-observability/aws-otel-collector:v0.40.0
  config:
    receivers: {otlp: {protocols: {grpc: {}}}}
    exporters: {debug: {}}
    service: {pipelines: {traces: {receivers: [otlp], exporters: [debug]}}}
---
spec:
  args: {feature-gates: extension.healthcheck.useComponentStatus}
  config:
    receivers: {otlp: {protocols: {grpc: {}}}}
    exporters: {debug: {}}
    extensions: {health_check: {http: {endpoint: "0.0.0.0:13133"}}}
    service:
      extensions: [health_check]
      pipelines: {traces: {receivers: [otlp], exporters: [debug]}}
---
spec:
  config:
    receivers: {otlp: {protocols: {grpc: {}}}}
    exporters: {debug: {}}
    extensions: {health_check: {endpoint: "0.0.0.0:13133", tls: {cert_file: /a, key_file: /b, client_ca_file: /c}}}
    service:
      extensions: [health_check]
      pipelines: {traces: {receivers: [otlp], exporters: [debug]}}
---
spec:
  config:
    receivers: {signalfx: {}}
    exporters: {debug: {}}
    service: {pipelines: {metrics: {receivers: [signalfx], exporters: [debug]}}}
---
apiVersion: opentelemetry.io/v1alpha1
spec:
  minReplicas: 2
  maxReplicas: 4
  ports: [{name: extra, port: 9000}]
  livenessProbe: {periodSeconds: 20}
  observability: {metrics: {DisablePrometheusAnnotations: true}}
  config: |
    x-address: &address 0.0.0.0:5317
    receivers:
      otlp: {protocols: {grpc: {endpoint: *address}, http: }}
    exporters:
      debug:
    extensions:
      health_check:
    service:
      extensions: [health_check]
      pipelines:
        traces: {receivers: [otlp], exporters: [debug]}
---
apiVersion: opentelemetry.io/v1alpha1
spec:
  mode: daemonset
  updateStrategy: {type: OnDelete}
  targetAllocator:
    enabled: true
    allocationStrategy: per-node
    prometheusCR: {enabled: true, serviceMonitorSelector: {team: shop}}
  config: |
    receivers:
      prometheus: {config: {scrape_configs: []}}
    exporters:
      debug: {}
    service:
      pipelines:
        metrics: {receivers: [prometheus], exporters: [debug]}
