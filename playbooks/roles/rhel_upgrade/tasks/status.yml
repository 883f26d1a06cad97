---
- name: Read the cluster's state
  rhel_upgrade:
    command: status
    binary: "{{ rhel_upgrade_binary }}"
    kubeconfig: "{{ openshift_node_kubeconfig_path }}"
  register: rhel_upgrade_result

- name: Show it
  ansible.builtin.debug:
    var: rhel_upgrade_result.stdout_lines
