# Installs security errata in a recurring window. It needs what job.yaml does, and rbac-optional.yaml.
apiVersion: batch/v1
kind: CronJob
metadata: {name: rhel-upgrade, namespace: rhel-upgrade}
spec:
  suspend: true
  # Saturdays at 01:00, by the control plane's clock.
  schedule: "0 1 * * 6"
  # A window that was missed, or that passed while this was suspended, is not made up for.
  startingDeadlineSeconds: 600
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      # A failure needs a person.
      backoffLimit: 0
      template:
        spec:
          restartPolicy: Never
          serviceAccountName: rhel-upgrade
          # rhel-upgrade refuses control-plane nodes, so it never drains its own.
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
              args:
                - upgrade
                - --all
                - --ssh-user=root
                - --ssh-key=/home/rhel-upgrade/.ssh/key
                - --security
                - --reboot=if-needed
                - --not-after=4h
                - --soak=20m
                - --wait-for-workloads
                - --alerts=cluster
                - --reason=The weekly window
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
