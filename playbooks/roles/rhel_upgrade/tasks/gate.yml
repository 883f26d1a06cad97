---
- name: Ask the gate
  rhel_upgrade:
    command: gate
    binary: "{{ rhel_upgrade_binary }}"
    to: "{{ rhel_upgrade_to | default(omit, true) }}"
    extra_args: "{{ rhel_upgrade_gate_args }}"
    kubeconfig: "{{ openshift_node_kubeconfig_path }}"
  register: rhel_upgrade_result
