apiVersion: apps/v1
kind: DaemonSet
{{ include "rankwise.metadata" (list . "rankwise-agent" "agent") }}
spec:
  # Jobs stay pinned while their agent is replaced, so many may go at once.
  updateStrategy:
    rollingUpdate: {maxSurge: 0, maxUnavailable: 25%}
  selector:
    matchLabels:
      {{- include "rankwise.selector" (list . "agent") | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "rankwise.labels" (list . "agent") | nindent 8 }}
    spec:
      {{- include "rankwise.pod" (list . "agent") | nindent 6 }}
      nodeSelector:
        {{- merge (dict "kubernetes.io/os" "linux") .Values.nodeSelector | toYaml | nindent 8 }}
      containers:
        - {{ include "rankwise.container" (list . "agent") | nindent 10 | trim }}
          command:
            - rankwise-agent
            - --kubernetes
            - --node=$(NODE_NAME)
            - --probe-address=$(POD_IP):7073
            {{- if .Values.observeOnly }}
            - --observe-only
            {{- end }}
            {{- if .Values.metrics.enabled }}
            - --metrics-port=9464
            - --metrics-token=/var/run/secrets/rankwise-metrics/token
            {{- end }}
          env:
            - {name: RANKWISE_HOME, value: /run/rankwise/state}
            - {name: NODE_NAME, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
            - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
          {{- if .Values.metrics.enabled }}
          ports:
            - {name: metrics, containerPort: 9464}
          {{- end }}
          securityContext:
            runAsUser: 0
            runAsGroup: 0
            readOnlyRootFilesystem: true
            {{- if .Values.observeOnly }}
            {{- include "rankwise.unprivileged" . | nindent 12 }}
            {{- else }}
            # To write other pods' cgroups, and to read memory counters.
            privileged: true
            {{- end }}
          volumeMounts:
            {{- if .Values.metrics.enabled }}
            - {name: metrics, mountPath: /var/run/secrets/rankwise-metrics, readOnly: true}
            {{- end }}
            - {name: identity, mountPath: /var/run/secrets/rankwise, readOnly: true}
            - {name: state, mountPath: /run/rankwise}
            - {name: cgroups, mountPath: /host/sys/fs/cgroup, readOnly: {{ .Values.observeOnly }}}
            {{- if not .Values.observeOnly }}
            - {name: kubelet, mountPath: /host/var/lib/kubelet, readOnly: true}
            - {name: nri, mountPath: /host/var/run/nri}
            {{- if .Values.power.control }}
            # The agent writes power caps and frequency limits here, and nowhere else.
            - {name: devices, mountPath: /host/sys/devices}
            {{- end }}
            {{- if .Values.agent.resctrl }}
            - {name: resctrl, mountPath: /sys/fs/resctrl}
            {{- end }}
            {{- end }}
      volumes:
        {{- if .Values.metrics.enabled }}
        - {name: metrics, secret: {secretName: rankwise-metrics}}
        {{- end }}
        # Proves to the coordinator which node this is, and is of no use to anybody else.
        - name: identity
          projected:
            sources:
              - serviceAccountToken: {path: token, audience: rankwise, expirationSeconds: 3600}
        - {name: cgroups, hostPath: {path: /sys/fs/cgroup, type: Directory}}
        {{- if .Values.observeOnly }}
        - {name: state, emptyDir: {}}
        {{- else }}
        # What to undo. It outlives the pod, and like the cgroups it does not outlive a reboot.
        - {name: state, hostPath: {path: /run/rankwise, type: DirectoryOrCreate}}
        - {name: kubelet, hostPath: {path: {{ quote .Values.agent.kubeletDirectory }}, type: Directory}}
        - {name: nri, hostPath: {path: /var/run/nri, type: DirectoryOrCreate}}
        {{- if .Values.power.control }}
        - {name: devices, hostPath: {path: /sys/devices, type: Directory}}
        {{- end }}
        {{- if .Values.agent.resctrl }}
        - {name: resctrl, hostPath: {path: /sys/fs/resctrl, type: Directory}}
        {{- end }}
        {{- end }}
