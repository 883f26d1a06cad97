---
- name: Read what rhel-upgrade has done to the host
  rhel_upgrade:
    command: history
    binary: "{{ rhel_upgrade_binary }}"
    extra_args: "{{ rhel_upgrade_history_args }}"
    kubeconfig: "{{ openshift_node_kubeconfig_path }}"
  register: rhel_upgrade_result

- name: Show the history
  ansible.builtin.debug:
    var: rhel_upgrade_result.history
