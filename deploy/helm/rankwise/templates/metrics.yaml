{{- $metrics := .Values.metrics }}
{{- if and $metrics.serviceMonitor (not $metrics.enabled) }}
{{- fail "metrics.serviceMonitor needs metrics.enabled" }}
{{- end }}
{{- if $metrics.enabled }}
# What a scraper must send. It opens nothing else, and an upgrade keeps it.
apiVersion: v1
kind: Secret
{{ include "rankwise.metadata" (list . "rankwise-metrics" "metrics") }}
data:
  {{- $present := lookup "v1" "Secret" .Release.Namespace "rankwise-metrics" }}
  token: {{ dig "data" "token" (randAlphaNum 48 | b64enc) $present }}
---
apiVersion: v1
kind: Service
{{ include "rankwise.metadata" (list . "rankwise-metrics" "metrics") }}
spec:
  clusterIP: None
  # An agent without a coordinator is not ready, and that is when its metrics matter.
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/name: rankwise
  ports:
    - {name: metrics, port: 9464}
{{- end }}
{{- if $metrics.serviceMonitor }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
{{ include "rankwise.monitoringMetadata" . }}
spec:
  selector:
    matchLabels:
      {{- include "rankwise.selector" (list . "metrics") | nindent 6 }}
  # So that `job` is "rankwise", as the alerts expect.
  jobLabel: app.kubernetes.io/name
  endpoints:
    - port: metrics
      authorization:
        credentials: {name: rankwise-metrics, key: token}
{{- end }}
{{- if $metrics.alerts }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
{{ include "rankwise.monitoringMetadata" . }}
spec:
  {{- .Files.Get "files/alerts.yaml" | nindent 2 }}
{{- end }}
{{- if $metrics.grafanaDashboard }}
---
apiVersion: v1
kind: ConfigMap
{{ include "rankwise.clusterMetadata" (list . "rankwise-grafana" "metrics") }}
    grafana_dashboard: "1"
  namespace: {{ .Release.Namespace | quote }}
data:
  rankwise.json: {{ .Files.Get "files/grafana.json" | quote }}
{{- end }}
