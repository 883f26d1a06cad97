---
- name: Check the inventory
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Check the group workers
      ansible.builtin.import_role:
        name: rhel_upgrade
        tasks_from: inventory.yml

# One run of rhel-upgrade begins here, and lasts through the next two plays.
- name: Check and stage every worker
  hosts: workers
  gather_facts: false
  any_errors_fatal: true
  vars:
    _rhel_upgrade_command: upgrade
  tasks:
    - name: Begin
      ansible.builtin.import_role:
        name: rhel_upgrade
        tasks_from: begin.yml

    - name: Queue
      ansible.builtin.import_role:
        name: rhel_upgrade
        tasks_from: queue.yml

# Naming a group that was never made would draw a warning.
- name: Upgrade the workers
  hosts: "{{ 'rhel_upgrade_upgrade_queue' if 'rhel_upgrade_upgrade_queue' in groups else '!all' }}"
  gather_facts: false
  serial: "{{ rhel_upgrade_serial | default(1) }}"
  tasks:
    - name: Take the turns
      ansible.builtin.import_role:
        name: rhel_upgrade
        tasks_from: turns.yml

- name: Say how the workers have fared
  hosts: workers
  gather_facts: false
  tasks:
    - name: End
      ansible.builtin.import_role:
        name: rhel_upgrade
        tasks_from: end.yml
