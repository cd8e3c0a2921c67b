apiVersion: apps/v1
kind: Deployment
{{ include "rankwise.metadata" (list . "rankwise-coordinator" "coordinator") }}
spec:
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels:
      {{- include "rankwise.selector" (list . "coordinator") | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "rankwise.labels" (list . "coordinator") | nindent 8 }}
    spec:
      {{- include "rankwise.pod" (list . "coordinator") | nindent 6 }}
      nodeSelector:
        {{- merge (dict "kubernetes.io/os" "linux") .Values.coordinator.nodeSelector | toYaml | nindent 8 }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        # Or each start would open the private state directory to the group.
        fsGroupChangePolicy: OnRootMismatch
      containers:
        - {{ include "rankwise.container" (list . "coordinator") | nindent 10 | trim }}
          command:
            - rankwise-coordinator
            - --kubernetes
            {{- if .Values.namedOnly }}
            - --named-only
            {{- end }}
            {{- with .Values.clusterDomain }}
            - --cluster-domain={{ . }}
            {{- end }}
            {{- with .Values.ownerCores }}
            - {{ printf "--owner-cores=%v" . | quote }}
            {{- end }}
            {{- with .Values.ownerShares }}
            - {{ printf "--owner-shares=%v" . | quote }}
            {{- end }}
            {{- with .Values.power }}
            - --power-budget={{ .budget | default "none" }}
            - {{ printf "--node-power-budget=%s" (.nodeBudgets | default "none") | quote }}
            - --cap-others={{ ternary "yes" "no" .capOthers }}
            - --default-slowdown={{ .defaultSlowdown | default "0%" }}
            {{- end }}
            {{- if .Values.metrics.enabled }}
            - --metrics-port=9464
            - --metrics-token=/var/run/secrets/rankwise-metrics/token
            {{- end }}
          env:
            - {name: RANKWISE_HOME, value: /var/lib/rankwise/state}
            - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
            - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
          ports:
            - {name: agents, containerPort: 7443}
            - {name: api, containerPort: 8443}
            - {name: grpc, containerPort: 8444}
            {{- if .Values.metrics.enabled }}
            - {name: metrics, containerPort: 9464}
            {{- end }}
          securityContext:
            {{- include "rankwise.unprivileged" . | nindent 12 }}
            readOnlyRootFilesystem: true
          volumeMounts:
            {{- if .Values.metrics.enabled }}
            - {name: metrics, mountPath: /var/run/secrets/rankwise-metrics, readOnly: true}
            {{- end }}
            - {name: state, mountPath: /var/lib/rankwise}
      volumes:
        {{- if .Values.metrics.enabled }}
        - {name: metrics, secret: {secretName: rankwise-metrics}}
        {{- end }}
        - name: state
          {{- if .Values.persistence.enabled }}
          persistentVolumeClaim:
            claimName: {{ .Values.persistence.existingClaim | default "rankwise-state" }}
          {{- else }}
          emptyDir: {}
          {{- end }}
---
# The coordinator fills these two: its certificate authority, and how agents find and trust it.
apiVersion: v1
kind: Secret
{{ include "rankwise.metadata" (list . "rankwise-authority" "coordinator") }}
---
apiVersion: v1
kind: ConfigMap
{{ include "rankwise.metadata" (list . "rankwise-endpoint" "coordinator") }}
{{- if and .Values.persistence.enabled (not .Values.persistence.existingClaim) }}
---
apiVersion: v1
kind: PersistentVolumeClaim
{{ include "rankwise.metadata" (list . "rankwise-state" "coordinator") }}
  annotations:
    helm.sh/resource-policy: keep
spec:
  accessModes: [ReadWriteOnce]
  {{- with .Values.persistence.storageClass }}
  storageClassName: {{ quote . }}
  {{- end }}
  resources:
    requests:
      storage: {{ .Values.persistence.size }}
{{- end }}
