apiVersion: v2
name: otelsync
description: GitOps for OpenTelemetry Collectors
type: application
version: 0.2.0
appVersion: "0.2.0"
kubeVersion: ">=1.30.0-0"
keywords: [opentelemetry, gitops]
