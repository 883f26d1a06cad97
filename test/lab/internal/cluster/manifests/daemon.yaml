apiVersion: v1
kind: Namespace
metadata: {name: openshift-machine-config-operator}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: machine-config-daemon, namespace: openshift-machine-config-operator}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: machine-config-daemon}
rules:
# The daemon writes its Node and its Events as the kubelet.
- {apiGroups: [""], resources: [nodes], verbs: [get, list, watch]}
- {apiGroups: [""], resources: [configmaps], verbs: [get]}
- {apiGroups: [""], resources: [events], verbs: [create, patch]}
- {apiGroups: [config.openshift.io], resources: [clusterversions, featuregates], verbs: [get, list, watch]}
- {apiGroups: [machineconfiguration.openshift.io], resources: [machineconfigs, controllerconfigs], verbs: [get, list, watch]}
- {apiGroups: [operator.openshift.io], resources: [machineconfigurations], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: machine-config-daemon}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: machine-config-daemon}
subjects:
- {kind: ServiceAccount, name: machine-config-daemon, namespace: openshift-machine-config-operator}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: machine-config-daemon, namespace: openshift-machine-config-operator}
spec:
  selector: {matchLabels: {k8s-app: machine-config-daemon}}
  template:
    metadata:
      labels: {k8s-app: machine-config-daemon}
    spec:
      # The CoreOS nodes exist only in the API.
      nodeSelector: {node.openshift.io/os_id: rhel}
      tolerations: [{operator: Exists}]
      priorityClassName: system-node-critical
      serviceAccountName: machine-config-daemon
      terminationGracePeriodSeconds: 600
      hostNetwork: true
      hostPID: true
      dnsPolicy: Default
      containers:
      - name: machine-config-daemon
        image: {{.Values.Images.Daemon}}
        command: [/usr/bin/machine-config-daemon]
        args: [start, --payload-version={{.New.Version}}]
        env:
        - {name: NODE_NAME, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
        securityContext: {privileged: true}
        volumeMounts:
        - {name: rootfs, mountPath: /rootfs, mountPropagation: HostToContainer}
      volumes:
      - {name: rootfs, hostPath: {path: /}}
