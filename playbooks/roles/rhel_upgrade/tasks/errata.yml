---
- name: Ask the hosts about their errata
  ansible.builtin.import_tasks: begin.yml
  vars:
    _rhel_upgrade_command: errata

- name: Show what they are exposed to
  ansible.builtin.import_tasks: end.yml
