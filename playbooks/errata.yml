---
- name: Check the inventory
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Check the group workers
      ansible.builtin.import_role:
        name: rhel_upgrade
        tasks_from: inventory.yml

- name: Report on the workers' errata
  hosts: workers
  gather_facts: false
  tasks:
    - name: Report
      ansible.builtin.import_role:
        name: rhel_upgrade
        tasks_from: errata.yml
