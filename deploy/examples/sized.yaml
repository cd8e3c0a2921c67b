# rankwise chooses the number of ranks, and makes workers to match. mpirun is given no -n.
apiVersion: kubeflow.org/v2beta1
kind: MPIJob
metadata:
  name: sized
  annotations:
    rankwise.io/ranks: "1..64"
    rankwise.io/sizes: pow2
    rankwise.io/app: pi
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
              command: [mpirun, /home/mpiuser/pi]
              securityContext:
                runAsUser: 1000
    Worker:
      replicas: 1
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
