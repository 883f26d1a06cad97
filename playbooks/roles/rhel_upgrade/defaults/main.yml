---
rhel_upgrade_binary: ""
rhel_upgrade_args: []
rhel_upgrade_rollback_args: []
rhel_upgrade_abort_args: []
rhel_upgrade_repair_args: []
rhel_upgrade_history_args: []
rhel_upgrade_arm_args: []
rhel_upgrade_errata_args: []
rhel_upgrade_gate_args: []
rhel_upgrade_plan: ""
rhel_upgrade_to: ""
rhel_upgrade_reason: ""

# These keep openshift-ansible's names, which inventories set and hooks read.
openshift_node_kubeconfig_path: "{{ openshift_kubeconfig_path | default('~/.kube/config') | expanduser | realpath }}"
openshift_node_tls_verify: true
