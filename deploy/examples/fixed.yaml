# An MPIJob as mpi-operator takes it. It runs at its fixed size, each worker on a core of its own.
apiVersion: kubeflow.org/v2beta1
kind: MPIJob
metadata:
  name: fixed
spec:
  sshAuthMountPath: /home/mpiuser/.ssh
  runPolicy:
    cleanPodPolicy: Running
  mpiReplicaSpecs:
    Launcher:
      replicas: 1
      template:
        spec:
          containers:
            - name: launcher
              image: mpioperator/mpi-pi:openmpi
              command: [mpirun, -n, "2", /home/mpiuser/pi]
              securityContext:
                runAsUser: 1000
    Worker:
      replicas: 2
      template:
        spec:
          containers:
            - name: worker
              image: mpioperator/mpi-pi:openmpi
              command: [/usr/sbin/sshd, -De, -f, /home/mpiuser/.sshd_config]
              securityContext:
                runAsUser: 1000
              resources:
                requests:
                  cpu: "1"
                  memory: 256Mi
