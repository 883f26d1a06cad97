---
- name: End an unfinished run that changed no package, or whose node is sound again
  rhel_upgrade:
    command: abort
    binary: "{{ rhel_upgrade_binary }}"
    extra_args: "{{ rhel_upgrade_abort_args }}"
    reason: "{{ rhel_upgrade_reason }}"
    kubeconfig: "{{ openshift_node_kubeconfig_path }}"
  register: rhel_upgrade_result
