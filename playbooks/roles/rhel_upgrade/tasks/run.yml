---
- name: Run through {{ _rhel_upgrade_until | default('the last step', true) }}
  rhel_upgrade:
    command: "{{ _rhel_upgrade_command | default('upgrade') }}"
    until: "{{ _rhel_upgrade_until | default(omit, true) }}"
    binary: "{{ rhel_upgrade_binary }}"
    extra_args: "{{ rhel_upgrade_rollback_args if _rhel_upgrade_command is defined else rhel_upgrade_args }}"
    kubeconfig: "{{ openshift_node_kubeconfig_path }}"
    tls_verify: "{{ openshift_node_tls_verify }}"
    package_lists: "{{ _rhel_upgrade_lists }}"
    http_proxy: "{{ http_proxy | default(omit) }}"
    https_proxy: "{{ https_proxy | default(omit) }}"
    no_proxy: "{{ no_proxy | default(omit) }}"
  register: rhel_upgrade_result
