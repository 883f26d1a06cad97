---
- name: Have the hosts install during the MCO's reboot
  ansible.builtin.import_tasks: begin.yml
  vars:
    _rhel_upgrade_command: arm

- name: Say how the nodes have fared
  ansible.builtin.import_tasks: end.yml
