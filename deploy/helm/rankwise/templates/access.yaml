# The API that `kubectl rankwise` calls. The coordinator asks RBAC about each call.
apiVersion: v1
kind: Service
{{ include "rankwise.metadata" (list . "rankwise" "coordinator") }}
spec:
  selector:
    {{- include "rankwise.selector" (list . "coordinator") | nindent 4 }}
  ports:
    - {name: api, port: 443, targetPort: api, appProtocol: https}
    - {name: grpc, port: 8444, targetPort: grpc}
---
# Lets every user reach that API through the API server, which by itself allows nothing.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
{{ include "rankwise.metadata" (list . "rankwise-caller" "access") }}
rules:
  - {apiGroups: [""], resources: [services/proxy], resourceNames: ["https:rankwise:api"], verbs: [get, create]}
  # For the authority that the API's certificate is from.
  - {apiGroups: [""], resources: [configmaps], resourceNames: [rankwise-endpoint], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
{{ include "rankwise.metadata" (list . "rankwise-caller" "access") }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: rankwise-caller}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:authenticated"}
---
# Whoever may view or edit a namespace's pods may do the same with its MPIJobs.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
{{ include "rankwise.clusterMetadata" (list . "rankwise-view-jobs" "access") }}
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - {apiGroups: [kubeflow.org], resources: [mpijobs], verbs: [get, list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
{{ include "rankwise.clusterMetadata" (list . "rankwise-edit-jobs" "access") }}
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
rules:
  - {apiGroups: [kubeflow.org], resources: [mpijobs], verbs: [create, update, patch, delete, deletecollection]}
---
# For nodes, plan, apps, top and the dashboard. Nobody has it until you bind it.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
{{ include "rankwise.clusterMetadata" (list . "rankwise-view-capacity" "access") }}
rules:
  - {apiGroups: [rankwise.io], resources: [capacity], verbs: [get]}
