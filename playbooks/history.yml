---
- name: Check the inventory
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Check the group workers
      ansible.builtin.import_role:
        name: rhel_upgrade
        tasks_from: inventory.yml

- name: Read the workers' histories
  hosts: workers
  gather_facts: false
  tasks:
    - name: Read
      ansible.builtin.import_role:
        name: rhel_upgrade
        tasks_from: history.yml
