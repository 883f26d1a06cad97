---
- name: Check and download, while the nodes keep serving
  ansible.builtin.import_tasks: begin.yml
  vars:
    _rhel_upgrade_command: stage

- name: Say how the nodes have fared
  ansible.builtin.import_tasks: end.yml
