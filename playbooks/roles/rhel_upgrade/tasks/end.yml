---
- name: Wait for the run to end
  rhel_upgrade:
    step: end
  register: rhel_upgrade_report

- name: Say how the node has fared
  rhel_upgrade:
    step: result
  register: rhel_upgrade_result
