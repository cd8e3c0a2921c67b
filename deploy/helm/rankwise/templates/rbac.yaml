apiVersion: v1
kind: ServiceAccount
{{ include "rankwise.metadata" (list . "rankwise-coordinator" "coordinator") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
{{ include "rankwise.clusterMetadata" (list . "rankwise-coordinator" "coordinator") }}
rules:
  # To plan.
  - {apiGroups: [""], resources: [nodes, namespaces, resourcequotas], verbs: [list, watch]}
  # To notice mpi-operator.
  - {apiGroups: [apps], resources: [deployments], verbs: [list, watch]}
  # To run MPIJobs.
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
  # To learn who calls, and what they may do.
  - {apiGroups: [""], resources: [configmaps], resourceNames: [extension-apiserver-authentication], verbs: [list, watch]}
  - {apiGroups: [authentication.k8s.io], resources: [tokenreviews], verbs: [create]}
  - {apiGroups: [authorization.k8s.io], resources: [subjectaccessreviews], verbs: [create]}
---
{{ include "rankwise.binding" (list . "ClusterRole" "coordinator") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
{{ include "rankwise.metadata" (list . "rankwise-coordinator" "coordinator") }}
rules:
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, list, watch, create, update]}
  - {apiGroups: [""], resources: [secrets], resourceNames: [rankwise-authority], verbs: [list, watch, patch]}
  - {apiGroups: [""], resources: [configmaps], resourceNames: [rankwise-endpoint], verbs: [list, watch, patch]}
---
{{ include "rankwise.binding" (list . "Role" "coordinator") }}
---
apiVersion: v1
kind: ServiceAccount
{{ include "rankwise.metadata" (list . "rankwise-agent" "agent") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
{{ include "rankwise.metadata" (list . "rankwise-agent" "agent") }}
rules:
  # To find the coordinator.
  - {apiGroups: [""], resources: [configmaps], resourceNames: [rankwise-endpoint], verbs: [list, watch]}
  # To tell an upgrade from an uninstall.
  - {apiGroups: [apps], resources: [daemonsets], resourceNames: [rankwise-agent], verbs: [get, list, watch]}
  - {apiGroups: [""], resources: [namespaces], resourceNames: [{{ .Release.Namespace | quote }}], verbs: [get]}
---
{{ include "rankwise.binding" (list . "Role" "agent") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
{{ include "rankwise.clusterMetadata" (list . "rankwise-agent" "agent") }}
rules:
  # To tell whether its node is still selected.
  - {apiGroups: [""], resources: [nodes], verbs: [get]}
---
{{ include "rankwise.binding" (list . "ClusterRole" "agent") }}
