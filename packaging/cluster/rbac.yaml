# An account with all that rhel-upgrade asks of the API server, and no more.
# What it needs in one namespace only is a Role: a right to every Lease would reach the cluster's leader elections.
apiVersion: v1
kind: Namespace
metadata:
  name: rhel-upgrade
  labels: {pod-security.kubernetes.io/enforce: restricted}
  # A cluster's default node selector would keep the Job off the control plane.
  annotations: {openshift.io/node-selector: ""}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: rhel-upgrade, namespace: rhel-upgrade}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: rhel-upgrade}
rules:
  # How far the cluster's update has come.
  - {apiGroups: [config.openshift.io], resources: [clusterversions], resourceNames: [version], verbs: [list, watch]}
  # That too, and for gate --to whether any operator is Degraded.
  - {apiGroups: [config.openshift.io], resources: [clusteroperators], verbs: [list, watch]}
  - {apiGroups: [machineconfiguration.openshift.io], resources: [machineconfigpools], verbs: [list, watch]}
  # Rendered configs hold the cluster's pull secret.
  - {apiGroups: [machineconfiguration.openshift.io], resources: [machineconfigs], verbs: [get, list, watch]}
  # Which images to pull, and by what route. The drain also gets DaemonSets.
  - {apiGroups: [config.openshift.io], resources: [proxies], resourceNames: [cluster], verbs: [get]}
  - {apiGroups: [apps], resources: [daemonsets], verbs: [get, list]}
  # Cordon and drain.
  - {apiGroups: [""], resources: [nodes], verbs: [get, list, watch, patch]}
  - {apiGroups: [""], resources: [pods], verbs: [list, watch]}
  - {apiGroups: [""], resources: [pods/eviction], verbs: [create]}
  - {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list, watch]}
  # Which volumes stay on a drained node.
  - {apiGroups: [""], resources: [persistentvolumeclaims, persistentvolumes], verbs: [get]}
  # Whether the cluster has Node Health Check. If it does, apply rbac-health-check.yaml too.
  - {apiGroups: [""], resources: [namespaces], resourceNames: [medik8s-leases], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: rhel-upgrade}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: rhel-upgrade}
subjects: [{kind: ServiceAccount, name: rhel-upgrade, namespace: rhel-upgrade}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: rhel-upgrade, namespace: openshift-machine-config-operator}
rules:
  - {apiGroups: [""], resources: [configmaps], resourceNames: [machine-config-osimageurl], verbs: [list, watch]}
  # Keeps two runs apart. The Leases are named after nodes and pools.
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, watch, create, update, delete]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: rhel-upgrade, namespace: openshift-machine-config-operator}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: rhel-upgrade}
subjects: [{kind: ServiceAccount, name: rhel-upgrade, namespace: rhel-upgrade}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: rhel-upgrade, namespace: openshift-config}
rules:
  # user-ca-bundle, and the one that the Proxy's spec.trustedCA names, which may have any name.
  - {apiGroups: [""], resources: [configmaps], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: rhel-upgrade, namespace: openshift-config}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: rhel-upgrade}
subjects: [{kind: ServiceAccount, name: rhel-upgrade, namespace: rhel-upgrade}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: rhel-upgrade, namespace: default}
rules:
  # A Node's Events live here.
  - {apiGroups: [""], resources: [events], verbs: [create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: rhel-upgrade, namespace: default}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: rhel-upgrade}
subjects: [{kind: ServiceAccount, name: rhel-upgrade, namespace: rhel-upgrade}]
