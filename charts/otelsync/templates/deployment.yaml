{{- $credentials := include "otelsync.credentials" . | fromYaml }}
{{- $files := omit $credentials "gitProxy" }}
{{- $fileFlags := dict "gitToken" "git-token-file" "gitCA" "git-ca-file" "sshKey" "ssh-key-file" "sshKnownHosts" "ssh-known-hosts-file" "webhookSecret" "webhook-secret-file" "commitStatusToken" "commit-status-token-file" "notifyUrl" "notify-url-file" "sopsAgeKey" "sops-age-key-file" "apiToken" "token-file" "readToken" "read-token-file" "allowedSigners" "verify-commits" }}
{{- $tls := .Values.http.tlsSecret }}
{{- $scheme := empty $tls | ternary "" ", scheme: HTTPS" }}
{{- if and $files.sshKey (not $files.sshKnownHosts) }}
{{- fail "credentials.sshKey needs credentials.sshKnownHosts: an unknown host is refused" }}
{{- end }}
{{- if and (not $files.allowedSigners) (kindIs "string" (.Values.credentials.allowedSigners | default dict).value) }}
{{- fail "credentials.allowedSigners.value is empty: list a key, or set it to null to take any commit" }}
{{- end }}
{{- $flags := dict "repo" .Values.repo.url "ref" .Values.repo.ref "path" .Values.repo.path "git-username" .Values.repo.username }}
{{- $flags = merge $flags (dict "instance" (include "otelsync.instance" .) "interval" .Values.interval "schedule" .Values.schedule) }}
{{- $flags = merge $flags (dict "default-namespace" .Values.defaultNamespace "prune" (toString .Values.prune) "log-format" .Values.logFormat) }}
{{- $flags = merge $flags (dict "adopt" (join "," .Values.adopt) "namespaces" (join "," .Values.rbac.namespaces)) }}
{{- /* `helm upgrade --reuse-values` from a chart that had no `flow` brings none. */}}
{{- if hasKey (.Values.flow | default dict) "interval" }}
{{- $flags = merge $flags (dict "flow-interval" (toString .Values.flow.interval)) }}
{{- end }}
{{- with .Values.ceiling }}
{{- $flags = merge $flags (dict "allow" (join "," .allow) "allow-rule" (join "," .rules) "allow-role" (join "," .roles)) }}
{{- end }}
{{- with .Values.commitStatus }}
{{- $flags = merge $flags (dict "commit-status" .host "commit-status-api" .api "commit-status-name" .name "commit-status-link" .link) }}
{{- end }}
{{- with .Values.notify }}
{{- $flags = merge $flags (dict "notify-format" .format "notify-cluster" .cluster "notify-delay" .delay) }}
{{- end }}
{{- $flags = merge $flags (dict "injection" (include "otelsync.injection" .)) }}
{{- with .Values.injection }}
{{- $images := list }}
{{- range $language, $image := .agentImages }}
{{- $images = append $images (printf "%s=%s" $language $image) }}
{{- end }}
{{- $flags = merge $flags (dict "agent-image" (join "," $images) "shared-namespaces" (join "," .sharedNamespaces)) }}
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "otelsync.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels:
      {{- include "otelsync.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "otelsync.labels" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "otelsync.account" . }}
      # A Service's variables would start with OTELSYNC_, as the flags' do.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: otelsync
          image: "{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}"
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - run
            - {{ printf "--listen=%s:%v" .Values.http.address .Values.http.port | quote }}
            - --cache-dir=/tmp/git
            {{- range $flag, $value := $flags }}
            {{- if $value }}
            - {{ printf "--%s=%s" $flag $value | quote }}
            {{- end }}
            {{- end }}
            {{- range $name, $value := .Values.vars }}
            - {{ printf "--var=%s=%s" $name (kindIs "string" $value | ternary $value (toJson $value)) | replace "$" "$$" | quote }}
            {{- end }}
            {{- range $name, $_ := $files }}
            - --{{ get $fileFlags $name }}=/etc/otelsync/{{ $name }}
            {{- end }}
            {{- if $tls }}
            - --tls-cert-file=/etc/otelsync-tls/tls.crt
            - --tls-key-file=/etc/otelsync-tls/tls.key
            {{- end }}
            {{- if not $files.apiToken }}
            - --token-secret={{ include "otelsync.name" . }}-token
            {{- end }}
            {{- if (.Values.rollout | default dict).enabled }}
            - --rollout
            {{- with .Values.rollout.soak }}
            - {{ printf "--rollout-soak=%s" . | quote }}
            {{- end }}
            {{- end }}
            {{- if .Values.rebind }}
            - --rebind
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          env:
            - name: OTELSYNC_ADVERTISE_IP
              valueFrom: {fieldRef: {fieldPath: status.podIP}}
            - name: OTELSYNC_MEMORY
              valueFrom: {resourceFieldRef: {resource: limits.memory, divisor: 1Mi}}
            {{- with $credentials.gitProxy }}
            - name: OTELSYNC_GIT_PROXY
              valueFrom: {secretKeyRef: {{ toJson . }}}
            {{- end }}
            {{- with .Values.extraEnv }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            - {name: http, containerPort: {{ .Values.http.port }}}
          startupProbe:
            httpGet: {path: /healthz, port: http{{ $scheme }}}
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: http{{ $scheme }}}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http{{ $scheme }}}
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
            {{- if $files }}
            - {name: credentials, mountPath: /etc/otelsync, readOnly: true}
            {{- end }}
            {{- if $tls }}
            - {name: tls, mountPath: /etc/otelsync-tls, readOnly: true}
            {{- end }}
      volumes:
        - name: tmp
          emptyDir: {sizeLimit: 2Gi}
        {{- if $files }}
        - name: credentials
          projected:
            sources:
              {{- range $name, $source := $files }}
              - secret: {name: {{ quote $source.name }}, items: [{key: {{ quote $source.key }}, path: {{ $name }}}]}
              {{- end }}
        {{- end }}
        {{- if $tls }}
        - name: tls
          projected:
            sources:
              - secret: {name: {{ quote $tls }}, items: [{key: tls.crt, path: tls.crt}, {key: tls.key, path: tls.key}]}
        {{- end }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "otelsync.selector" . | nindent 14 }}
      {{- range $field, $value := pick .Values "nodeSelector" "tolerations" "affinity" "priorityClassName" | merge (dict "imagePullSecrets" .Values.image.pullSecrets) }}
      {{- if $value }}
      {{ $field }}: {{ toJson $value }}
      {{- end }}
      {{- end }}
