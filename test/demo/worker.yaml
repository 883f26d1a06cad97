apiVersion: machineconfiguration.openshift.io/v1
kind: MachineConfig
metadata:
  name: rendered-worker-example
spec:
  config:
    ignition:
      version: 3.4.0
    storage:
      files:
      - path: /etc/containers/storage.conf
        mode: 420
        contents:
          source: data:,%5Bstorage%5D%0Adriver%20%3D%20%22overlay%22%0Agraphroot%20%3D%20%22%2Fsrv%2Fcontainers%22%0A
