# Rendered from the chart by deploy/render-manifests. Do not edit.
apiVersion: v1
kind: Namespace
metadata:
  name: rankwise
  labels:
    pod-security.kubernetes.io/enforce: privileged
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: rankwise-coordinator
  labels:
    app.kubernetes.io/name: rankwise
    app.kubernetes.io/component: coordinator
    app.kubernetes.io/instance: "rankwise"
  namespace: "rankwise"
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: rankwise-agent
  labels:
    app.kubernetes.io/name: rankwise
    app.kubernetes.io/component: agent
    app.kubernetes.io/instance: "rankwise"
  namespace: "rankwise"
---
apiVersion: v1
kind: Secret
metadata:
  name: rankwise-authority
  labels:
    app.kubernetes.io/name: rankwise
    app.kubernetes.io/component: coordinator
    app.kubernetes.io/instance: "rankwise"
  namespace: "rankwise"
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: rankwise-endpoint
  labels:
    app.kubernetes.io/name: rankwise
    app.kubernetes.io/component: coordinator
    app.kubernetes.io/instance: "rankwise"
  namespace: "rankwise"
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: rankwise-state
  labels:
    app.kubernetes.io/name: rankwise
    app.kubernetes.io/component: coordinator
    app.kubernetes.io/instance: "rankwise"
  namespace: "rankwise"
  annotations:
    helm.sh/resource-policy: keep
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests:
      storage: 2Gi
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: rankwise-view-jobs
  labels:
    app.kubernetes.io/name: rankwise
    app.kubernetes.io/component: access
    app.kubernetes.io/instance: "rankwise"
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - {apiGroups: [kubeflow.org], resources: [mpijobs], verbs: [get, list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: rankwise-edit-jobs
  labels:
    app.kubernetes.io/name: rankwise
    app.kubernetes.io/component: access
    app.kubernetes.io/instance: "rankwise"
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
rules:
  - {apiGroups: [kubeflow.org], resources: [mpijobs], verbs: [create, update, patch, delete, deletecollection]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: rankwise-view-capacity
  labels:
    app.kubernetes.io/name: rankwise
    app.kubernetes.io/component: access
    app.kubernetes.io/instance: "rankwise"
rules:
  - {apiGroups: [rankwise.io], resources: [capacity], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: rankwise-coordinator
  labels:
    app.kubernetes.io/name: rankwise
    app.kubernetes.io/component: coordinator
    app.kubernetes.io/instance: "rankwise"
rules:
  - {apiGroups: [""], resources: [nodes, namespaces, resourcequotas], verbs: [list, watch]}
  - {apiGroups: [apps], resources: [deployments], verbs: [list, watch]}
  - {apiGroups: [kubeflow.org], resources: [mpijobs], verbs: [list, watch, create, patch, delete]}
  - {apiGroups: [kubeflow.org], resources: [mpijobs/status], verbs: [update]}
  - {apiGroups: [kubeflow.org], resources: [mpijobs/finalizers], verbs: [update]}
  - {apiGroups: [""], resources: [pods], verbs: [list, watch, create, patch, delete]}
  - {apiGroups: [""], resources: [pods/log], verbs: [get]}
  - {apiGroups: [""], resources: [pods/resize], verbs: [patch]}
  - {apiGroups: [""], resources: [configmaps], verbs: [get, create, update]}
  - {apiGroups: [""], resources: [services, secrets], verbs: [get, create]}
  - {apiGroups: [""], resources: [events], verbs: [list, create]}
  - {apiGroups: [batch], resources: [jobs], verbs: [list, watch, create, patch, delete]}
  - {apiGroups: [""], resources: [configmaps], resourceNames: [extension-apiserver-authentication], verbs: [list, watch]}
  - {apiGroups: [authentication.k8s.io], resources: [tokenreviews], verbs: [create]}
  - {apiGroups: [authorization.k8s.io], resources: [subjectaccessreviews], verbs: [create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: rankwise-agent
  labels:
    app.kubernetes.io/name: rankwise
    app.kubernetes.io/component: agent
    app.kubernetes.io/instance: "rankwise"
rules:
  - {apiGroups: [""], resources: [nodes], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: rankwise-coordinator
  labels:
    app.kubernetes.io/name: rankwise
    app.kubernetes.io/component: coordinator
    app.kubernetes.io/instance: "rankwise"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: rankwise-coordinator}
subjects:
  - {kind: ServiceAccount, name: rankwise-coordinator, namespace: "rankwise"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: rankwise-agent
  labels:
    app.kubernetes.io/name: rankwise
    app.kubernetes.io/component: agent
    app.kubernetes.io/instance: "rankwise"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: rankwise-agent}
subjects:
  - {kind: ServiceAccount, name: rankwise-agent, namespace: "rankwise"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: rankwise-caller
  labels:
    app.kubernetes.io/name: rankwise
    app.kubernetes.io/component: access
    app.kubernetes.io/instance: "rankwise"
  namespace: "rankwise"
rules:
  - {apiGroups: [""], resources: [services/proxy], resourceNames: ["https:rankwise:api"], verbs: [get, create]}
  - {apiGroups: [""], resources: [configmaps], resourceNames: [rankwise-endpoint], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: rankwise-coordinator
  labels:
    app.kubernetes.io/name: rankwise
    app.kubernetes.io/component: coordinator
    app.kubernetes.io/instance: "rankwise"
  namespace: "rankwise"
rules:
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, list, watch, create, update]}
  - {apiGroups: [""], resources: [secrets], resourceNames: [rankwise-authority], verbs: [list, watch, patch]}
  - {apiGroups: [""], resources: [configmaps], resourceNames: [rankwise-endpoint], verbs: [list, watch, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: rankwise-agent
  labels:
    app.kubernetes.io/name: rankwise
    app.kubernetes.io/component: agent
    app.kubernetes.io/instance: "rankwise"
  namespace: "rankwise"
rules:
  - {apiGroups: [""], resources: [configmaps], resourceNames: [rankwise-endpoint], verbs: [list, watch]}
  - {apiGroups: [apps], resources: [daemonsets], resourceNames: [rankwise-agent], verbs: [get, list, watch]}
  - {apiGroups: [""], resources: [namespaces], resourceNames: ["rankwise"], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: rankwise-caller
  labels:
    app.kubernetes.io/name: rankwise
    app.kubernetes.io/component: access
    app.kubernetes.io/instance: "rankwise"
  namespace: "rankwise"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: rankwise-caller}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:authenticated"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: rankwise-coordinator
  labels:
    app.kubernetes.io/name: rankwise
    app.kubernetes.io/component: coordinator
    app.kubernetes.io/instance: "rankwise"
  namespace: "rankwise"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: rankwise-coordinator}
subjects:
  - {kind: ServiceAccount, name: rankwise-coordinator, namespace: "rankwise"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: rankwise-agent
  labels:
    app.kubernetes.io/name: rankwise
    app.kubernetes.io/component: agent
    app.kubernetes.io/instance: "rankwise"
  namespace: "rankwise"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: rankwise-agent}
subjects:
  - {kind: ServiceAccount, name: rankwise-agent, namespace: "rankwise"}
---
apiVersion: v1
kind: Service
metadata:
  name: rankwise
  labels:
    app.kubernetes.io/name: rankwise
    app.kubernetes.io/component: coordinator
    app.kubernetes.io/instance: "rankwise"
  namespace: "rankwise"
spec:
  selector:
    app.kubernetes.io/name: rankwise
    app.kubernetes.io/component: coordinator
  ports:
    - {name: api, port: 443, targetPort: api, appProtocol: https}
    - {name: grpc, port: 8444, targetPort: grpc}
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: rankwise-agent
  labels:
    app.kubernetes.io/name: rankwise
    app.kubernetes.io/component: agent
    app.kubernetes.io/instance: "rankwise"
  namespace: "rankwise"
spec:
  updateStrategy:
    rollingUpdate: {maxSurge: 0, maxUnavailable: 25%}
  selector:
    matchLabels:
      app.kubernetes.io/name: rankwise
      app.kubernetes.io/component: agent
  template:
    metadata:
      labels:
        app.kubernetes.io/name: rankwise
        app.kubernetes.io/component: agent
        app.kubernetes.io/instance: "rankwise"
    spec:
      serviceAccountName: rankwise-agent
      enableServiceLinks: false
      tolerations:
        - operator: Exists
      nodeSelector:
        kubernetes.io/os: linux
      containers:
        - name: agent
          image: "rankwise:0.1.0"
          imagePullPolicy: IfNotPresent
          terminationMessagePolicy: FallbackToLogsOnError
          resources:
            requests:
              memory: 48Mi
          livenessProbe:
            httpGet: {path: /healthz, port: 8081}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: 8081}
            timeoutSeconds: 5
            periodSeconds: 2
          command:
            - rankwise-agent
            - --kubernetes
            - --node=$(NODE_NAME)
            - --probe-address=$(POD_IP):7073
          env:
            - {name: RANKWISE_HOME, value: /run/rankwise/state}
            - {name: NODE_NAME, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
            - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
          securityContext:
            runAsUser: 0
            runAsGroup: 0
            readOnlyRootFilesystem: true
            privileged: true
          volumeMounts:
            - {name: identity, mountPath: /var/run/secrets/rankwise, readOnly: true}
            - {name: state, mountPath: /run/rankwise}
            - {name: cgroups, mountPath: /host/sys/fs/cgroup, readOnly: false}
            - {name: kubelet, mountPath: /host/var/lib/kubelet, readOnly: true}
            - {name: nri, mountPath: /host/var/run/nri}
      volumes:
        - name: identity
          projected:
            sources:
              - serviceAccountToken: {path: token, audience: rankwise, expirationSeconds: 3600}
        - {name: cgroups, hostPath: {path: /sys/fs/cgroup, type: Directory}}
        - {name: state, hostPath: {path: /run/rankwise, type: DirectoryOrCreate}}
        - {name: kubelet, hostPath: {path: "/var/lib/kubelet", type: Directory}}
        - {name: nri, hostPath: {path: /var/run/nri, type: DirectoryOrCreate}}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: rankwise-coordinator
  labels:
    app.kubernetes.io/name: rankwise
    app.kubernetes.io/component: coordinator
    app.kubernetes.io/instance: "rankwise"
  namespace: "rankwise"
spec:
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels:
      app.kubernetes.io/name: rankwise
      app.kubernetes.io/component: coordinator
  template:
    metadata:
      labels:
        app.kubernetes.io/name: rankwise
        app.kubernetes.io/component: coordinator
        app.kubernetes.io/instance: "rankwise"
    spec:
      serviceAccountName: rankwise-coordinator
      enableServiceLinks: false
      nodeSelector:
        kubernetes.io/os: linux
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
      containers:
        - name: coordinator
          image: "rankwise:0.1.0"
          imagePullPolicy: IfNotPresent
          terminationMessagePolicy: FallbackToLogsOnError
          resources:
            requests:
              memory: 128Mi
          livenessProbe:
            httpGet: {path: /healthz, port: 8081}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: 8081}
            timeoutSeconds: 5
            periodSeconds: 2
          command:
            - rankwise-coordinator
            - --kubernetes
            - --power-budget=none
            - "--node-power-budget=none"
            - --cap-others=no
            - --default-slowdown=0%
          env:
            - {name: RANKWISE_HOME, value: /var/lib/rankwise/state}
            - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
            - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
          ports:
            - {name: agents, containerPort: 7443}
            - {name: api, containerPort: 8443}
            - {name: grpc, containerPort: 8444}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
            readOnlyRootFilesystem: true
          volumeMounts:
            - {name: state, mountPath: /var/lib/rankwise}
      volumes:
        - name: state
          persistentVolumeClaim:
            claimName: rankwise-state
