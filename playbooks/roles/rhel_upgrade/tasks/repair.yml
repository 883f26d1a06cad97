---
- name: Restore the files that differ from the machine config
  rhel_upgrade:
    command: repair
    binary: "{{ rhel_upgrade_binary }}"
    extra_args: "{{ rhel_upgrade_repair_args }}"
    reason: "{{ rhel_upgrade_reason }}"
    kubeconfig: "{{ openshift_node_kubeconfig_path }}"
  register: rhel_upgrade_result
