# Rendered from the chart by deploy/render-manifests. Do not edit.
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: mpijobs.kubeflow.org
  annotations:
    helm.sh/resource-policy: keep
spec:
  group: kubeflow.org
  scope: Namespaced
  names: {kind: MPIJob, listKind: MPIJobList, plural: mpijobs, singular: mpijob}
  versions:
    - name: v2beta1
      served: true
      storage: true
      subresources: {status: {}}
      additionalPrinterColumns:
        - {name: State, type: string, jsonPath: ".status.conditions[-1:].reason"}
        - {name: Workers, type: integer, jsonPath: .status.replicaStatuses.Worker.active}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
        - {name: Message, type: string, jsonPath: ".status.conditions[-1:].message", priority: 1}
      schema:
        openAPIV3Schema:
          description: An MPI program, run by a launcher pod on a set of worker pods.
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [mpiReplicaSpecs]
              properties:
                mpiReplicaSpecs:
                  description: The pods, under the keys Launcher and Worker.
                  type: object
                  additionalProperties:
                    type: object
                    properties:
                      replicas: {type: integer, format: int32}
                      restartPolicy:
                        description: Never or OnFailure.
                        type: string
                      template:
                        description: A pod template, checked when its pods are made.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                slotsPerWorker:
                  description: Ranks on each worker, unless rankwise.io/ranks lets rankwise choose.
                  type: integer
                  format: int32
                  default: 1
                mpiImplementation:
                  description: Decides the form of the host file and of the launcher's variables.
                  type: string
                  enum: [OpenMPI, Intel, MPICH]
                  default: OpenMPI
                runLauncherAsWorker:
                  description: Whether the launcher's pod holds ranks too.
                  type: boolean
                  default: false
                sshAuthMountPath:
                  description: Where each pod gets the job's ssh keys.
                  type: string
                  default: /root/.ssh
                launcherCreationPolicy:
                  description: AtStartup or WaitForWorkersReady.
                  type: string
                  default: AtStartup
                runPolicy:
                  type: object
                  properties:
                    cleanPodPolicy:
                      description: Which workers to delete at the end; None, Running or All.
                      type: string
                    ttlSecondsAfterFinished:
                      description: How long the finished launcher is kept.
                      type: integer
                      format: int32
                    activeDeadlineSeconds:
                      description: How long the launcher may run.
                      type: integer
                      format: int64
                    backoffLimit:
                      description: How often a failed launcher is started again.
                      type: integer
                      format: int32
                    suspend:
                      description: While true, the job has no pods and holds no cores.
                      type: boolean
                      default: false
                    managedBy:
                      description: The controller that runs the job, such as rankwise.io/controller.
                      type: string
                    schedulingPolicy:
                      description: Settings for gang schedulers.
                      type: object
                      properties:
                        minAvailable: {type: integer, format: int32}
                        queue: {type: string}
                        priorityClass: {type: string}
                        scheduleTimeoutSeconds: {type: integer, format: int32}
                        minResources:
                          type: object
                          additionalProperties: {x-kubernetes-int-or-string: true}
            status:
              type: object
              properties:
                conditions:
                  description: The one that changed last is at the end.
                  type: array
                  items:
                    type: object
                    required: [type, status]
                    properties:
                      type: {type: string}
                      status: {type: string}
                      reason: {type: string}
                      message: {type: string}
                      lastUpdateTime: {type: string, format: date-time}
                      lastTransitionTime: {type: string, format: date-time}
                replicaStatuses:
                  description: Counts of pods, under the keys Launcher and Worker.
                  type: object
                  additionalProperties:
                    type: object
                    properties:
                      active: {type: integer, format: int32}
                      succeeded: {type: integer, format: int32}
                      failed: {type: integer, format: int32}
                      selector: {type: string}
                startTime: {type: string, format: date-time}
                completionTime: {type: string, format: date-time}
                lastReconcileTime: {type: string, format: date-time}
