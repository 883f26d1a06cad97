# For a cluster with Node Health Check or Node Maintenance, whose namespace this is.
# It lets the account of rbac.yaml hold a node's Lease, which keeps those operators away during an install.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: rhel-upgrade, namespace: medik8s-leases}
rules:
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, create, update, delete]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: rhel-upgrade, namespace: medik8s-leases}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: rhel-upgrade}
subjects: [{kind: ServiceAccount, name: rhel-upgrade, namespace: rhel-upgrade}]
