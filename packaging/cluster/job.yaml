# Upgrades the RHEL workers from inside the cluster. It needs rbac.yaml, your image's name, and the Secret rhel-upgrade-ssh.
apiVersion: batch/v1
kind: Job
metadata: {generateName: rhel-upgrade-, namespace: rhel-upgrade}
spec:
  # A failure needs a person. Creating the Job again goes on from where it stopped.
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      serviceAccountName: rhel-upgrade
      # rhel-upgrade refuses the node that its own pod is on, and has no work on the control plane.
      nodeSelector: {node-role.kubernetes.io/master: ""}
      tolerations:
        - {key: node-role.kubernetes.io/master, operator: Exists, effect: NoSchedule}
        - {key: node-role.kubernetes.io/control-plane, operator: Exists, effect: NoSchedule}
      # Time to see a node that is already installing back into service.
      terminationGracePeriodSeconds: 1800
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: rhel-upgrade
          image: registry.example.com/rhel-upgrade:VERSION
          args: [upgrade, --all, --ssh-user=root, --ssh-key=/home/rhel-upgrade/.ssh/key]
          resources:
            requests: {cpu: 100m, memory: 256Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: ssh, mountPath: /home/rhel-upgrade/.ssh, readOnly: true}
            - {name: evidence, mountPath: /home/rhel-upgrade/.cache}
      volumes:
        - name: ssh
          secret: {secretName: rhel-upgrade-ssh}
        - name: evidence
          emptyDir: {}
