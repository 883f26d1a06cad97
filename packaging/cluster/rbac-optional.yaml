# More rights for the account of rbac.yaml. Apply the parts for the options that you use.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: rhel-upgrade-status, namespace: openshift-machine-config-operator}
rules:
  # status: whether a run is alive.
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: rhel-upgrade-status, namespace: openshift-machine-config-operator}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: rhel-upgrade-status}
subjects: [{kind: ServiceAccount, name: rhel-upgrade, namespace: rhel-upgrade}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: rhel-upgrade-unattended}
rules:
  # --wait-for-workloads: whether a workload has been scaled down since the drain.
  - {apiGroups: ["*"], resources: ["*/scale"], verbs: [get]}
  # --alerts cluster: where the monitoring is, and its CA.
  - {apiGroups: [route.openshift.io], resources: [routes], resourceNames: [thanos-querier, alertmanager-main], verbs: [get]}
  - {apiGroups: [""], resources: [configmaps], resourceNames: [default-ingress-cert], verbs: [get]}
  # --alerts cluster: which alerts are silenced. Before 4.16 that takes a right which also sets silences, and is not given here.
  - {apiGroups: [monitoring.coreos.com], resources: [alertmanagers/api], resourceNames: [main], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: rhel-upgrade-unattended}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: rhel-upgrade-unattended}
subjects: [{kind: ServiceAccount, name: rhel-upgrade, namespace: rhel-upgrade}]
---
# --alerts cluster: the query itself. The role is OpenShift's.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: rhel-upgrade-monitoring}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-monitoring-view}
subjects: [{kind: ServiceAccount, name: rhel-upgrade, namespace: rhel-upgrade}]
