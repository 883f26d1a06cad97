---
- name: Check the inventory
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Check the group workers
      ansible.builtin.import_role:
        name: rhel_upgrade
        tasks_from: inventory.yml

- name: End the workers' unfinished runs
  hosts: workers
  gather_facts: false
  tasks:
    - name: Abort
      ansible.builtin.import_role:
        name: rhel_upgrade
        tasks_from: abort.yml
