{{- $injection := .Values.injection | default dict }}
{{- if eq (include "otelsync.injection" .) "policy" }}
{{- $version := "" }}
{{- range list "admissionregistration.k8s.io/v1beta1" "admissionregistration.k8s.io/v1" }}
{{- if $.Capabilities.APIVersions.Has (printf "%s/MutatingAdmissionPolicy" .) }}
{{- $version = . }}
{{- end }}
{{- end }}
{{- if not $version }}
{{- fail "injection.enabled needs MutatingAdmissionPolicy, which this cluster doesn't serve. Use Kubernetes 1.36 or later. On 1.34 and 1.35, start the API server with --feature-gates=MutatingAdmissionPolicy=true --runtime-config=admissionregistration.k8s.io/v1beta1=true. To leave injection to a running operator, set injection.method=operator. For `helm template`, pass --api-versions admissionregistration.k8s.io/v1/MutatingAdmissionPolicy" }}
{{- end }}
{{- $nameLabel := "kubernetes.io/metadata.name" }}
{{- $shared := $injection.sharedNamespaces | default list | uniq }}
{{- $keeper := printf "otelsync-%s.keep-cache" (include "otelsync.instance" .) }}
# An API server stops watching PodTemplates when the last policy that takes them goes, and doesn't start again until it
# restarts. So that injection works when it is turned on a second time, this pair stays behind. It matches nothing.
apiVersion: {{ $version }}
kind: MutatingAdmissionPolicy
metadata:
  name: {{ $keeper }}
  annotations: {helm.sh/resource-policy: keep}
spec:
  failurePolicy: Ignore
  reinvocationPolicy: Never
  paramKind: {apiVersion: v1, kind: PodTemplate}
  matchConstraints:
    resourceRules:
      - {apiGroups: [none.invalid], apiVersions: [v1], operations: [CREATE], resources: [nothing]}
  mutations:
    - {patchType: JSONPatch, jsonPatch: {expression: "[JSONPatch{op: 'test', path: '/kind', value: ''}]"}}
---
apiVersion: {{ $version }}
kind: MutatingAdmissionPolicyBinding
metadata:
  name: {{ $keeper }}
  annotations: {helm.sh/resource-policy: keep}
spec:
  policyName: {{ $keeper }}
{{- range $role, $policy := .Files.Get "policies.yaml" | fromYaml }}
{{- $name := printf "otelsync-%s.%s" (include "otelsync.instance" $) $role }}
---
apiVersion: {{ $version }}
kind: MutatingAdmissionPolicy
metadata:
  name: {{ $name }}
  labels:
    {{- include "otelsync.labels" $ | nindent 4 }}
spec:
  # An error admits the pod as it is.
  failurePolicy: Ignore
  reinvocationPolicy: Never
  paramKind: {apiVersion: v1, kind: PodTemplate}
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}
    # The policy itself leaves out the other kube-* namespaces, which a selector can't name.
    namespaceSelector:
      matchExpressions:
        - {key: {{ $nameLabel }}, operator: NotIn, values: {{ list "kube-system" $.Release.Namespace | uniq | toJson }}}
        {{- with $.Values.rbac.namespaces }}
        - {key: {{ $nameLabel }}, operator: In, values: {{ toJson . }}}
        {{- end }}
    # Collectors have their whole pod in Git, and another instance's daemon has credentials.
    objectSelector:
      matchExpressions:
        - {key: app.kubernetes.io/managed-by, operator: NotIn, values: [otelsync]}
        - {key: app.kubernetes.io/name, operator: NotIn, values: [otelsync]}
  {{- omit $policy "selector" | toYaml | nindent 2 }}
{{- range prepend $shared "" }}
---
apiVersion: {{ $version }}
kind: MutatingAdmissionPolicyBinding
metadata:
  name: {{ list $name . | compact | join "." }}
  labels:
    {{- include "otelsync.labels" $ | nindent 4 }}
spec:
  policyName: {{ $name }}
  paramRef:
    {{- with . }}
    namespace: {{ quote . }}
    {{- end }}
    selector: {{ toJson $policy.selector }}
    parameterNotFoundAction: Allow
  {{- with . }}
  # The binding that names no namespace serves the pods of this one.
  matchResources:
    namespaceSelector:
      matchExpressions:
        - {key: {{ $nameLabel }}, operator: NotIn, values: [{{ quote . }}]}
  {{- end }}
{{- end }}
{{- end }}
{{- end }}
