{{/* A cluster has one rankwise, so names are fixed: a second release fails to install. */}}

{{/* Takes (list $ COMPONENT). */}}
{{- define "rankwise.selector" -}}
app.kubernetes.io/name: rankwise
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{/* Takes (list $ COMPONENT). */}}
{{- define "rankwise.labels" -}}
{{- $ := first . -}}
{{ include "rankwise.selector" . }}
app.kubernetes.io/instance: {{ $.Release.Name | quote }}
app.kubernetes.io/managed-by: {{ $.Release.Service }}
helm.sh/chart: {{ $.Chart.Name }}-{{ $.Chart.Version }}
{{- end }}

{{/* Takes (list $ NAME COMPONENT). */}}
{{- define "rankwise.clusterMetadata" -}}
metadata:
  name: {{ index . 1 }}
  labels:
    {{- include "rankwise.labels" . | nindent 4 }}
{{- end }}

{{/* Takes (list $ NAME COMPONENT). */}}
{{- define "rankwise.metadata" -}}
{{ include "rankwise.clusterMetadata" . }}
  namespace: {{ (first .).Release.Namespace | quote }}
{{- end }}

{{/* For the Prometheus Operator's objects. */}}
{{- define "rankwise.monitoringMetadata" -}}
{{ include "rankwise.clusterMetadata" (list . "rankwise" "metrics") }}
    {{- range $name, $value := .Values.metrics.labels }}
    {{ quote $name }}: {{ quote $value }}
    {{- end }}
  namespace: {{ .Release.Namespace | quote }}
{{- end }}

{{/* Binds the role named after a component to its service account. Takes (list $ KIND COMPONENT). */}}
{{- define "rankwise.binding" -}}
{{- $kind := index . 1 -}}
{{- $name := print "rankwise-" (last .) -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
{{ include (eq $kind "Role" | ternary "rankwise.metadata" "rankwise.clusterMetadata") (list (first .) $name (last .)) }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ (first .).Release.Namespace | quote }}}
{{- end }}

{{/* What the pods of both components have. Takes (list $ COMPONENT). */}}
{{- define "rankwise.pod" -}}
{{- $ := first . -}}
{{- $own := index $.Values (last .) -}}
serviceAccountName: rankwise-{{ last . }}
enableServiceLinks: false
{{- with $own.priorityClassName }}
priorityClassName: {{ quote . }}
{{- end }}
{{- with $own.tolerations }}
tolerations:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- with $.Values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ quote . }}
  {{- end }}
{{- end }}
{{- end }}

{{/* What the containers of both components have. Takes (list $ COMPONENT). */}}
{{- define "rankwise.container" -}}
{{- $ := first . -}}
name: {{ last . }}
image: "{{ $.Values.image.repository }}:{{ $.Values.image.tag | default $.Chart.AppVersion }}"
imagePullPolicy: {{ $.Values.image.pullPolicy }}
terminationMessagePolicy: FallbackToLogsOnError
resources:
  {{- toYaml (index $.Values (last .)).resources | nindent 2 }}
livenessProbe:
  httpGet: {path: /healthz, port: 8081}
  timeoutSeconds: 5
  failureThreshold: 6
readinessProbe:
  httpGet: {path: /readyz, port: 8081}
  timeoutSeconds: 5
  periodSeconds: 2
{{- end }}

{{- define "rankwise.unprivileged" -}}
allowPrivilegeEscalation: false
capabilities: {drop: [ALL]}
seccompProfile: {type: RuntimeDefault}
{{- end }}
