# The real controller's rights. With none to Secrets its template controller never starts, so it needs no templates.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: machine-config-controller}
rules:
- {apiGroups: [""], resources: [nodes, pods, pods/eviction, events, configmaps, namespaces], verbs: ["*"]}
- {apiGroups: [apps], resources: [daemonsets], verbs: [get]}
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, create, update]}
- {apiGroups: [machineconfiguration.openshift.io], resources: ["*"], verbs: ["*"]}
- {apiGroups: [config.openshift.io, operator.openshift.io], resources: ["*"], verbs: [get, list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: machine-config-controller}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: machine-config-controller}
subjects:
- {apiGroup: rbac.authorization.k8s.io, kind: User, name: machine-config-controller}
