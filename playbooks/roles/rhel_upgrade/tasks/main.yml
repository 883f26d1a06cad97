---
- name: Check and stage the hosts of this batch
  ansible.builtin.import_tasks: begin.yml

- name: Take them through their turns
  ansible.builtin.import_tasks: turns.yml

- name: Say how they have fared
  ansible.builtin.import_tasks: end.yml
