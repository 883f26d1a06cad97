---
- name: Check the inventory
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Check the group workers
      ansible.builtin.import_role:
        name: rhel_upgrade
        tasks_from: inventory.yml

- name: Check and stage every worker
  hosts: workers
  gather_facts: false
  any_errors_fatal: true
  tasks:
    - name: Stage
      ansible.builtin.import_role:
        name: rhel_upgrade
        tasks_from: stage.yml

    # In any other order, a node could wait for a place that a later one holds.
    - name: Queue the nodes that have work, in the order that rhel-upgrade gives
      ansible.builtin.add_host:
        name: "{{ item }}"
        groups: rhel_upgrade_queue
      loop: >-
        {{ ansible_play_hosts | zip(ansible_play_hosts | map('extract', hostvars, 'rhel_upgrade_result'))
           | selectattr('1.outcome', 'eq', 'stopped') | sort(attribute='1.order', case_sensitive=true) | map('first') | list }}
      changed_when: false

# Naming a group that was never made would draw a warning.
- name: Upgrade the workers
  hosts: "{{ 'rhel_upgrade_queue' if 'rhel_upgrade_queue' in groups else '!all' }}"
  gather_facts: false
  serial: "{{ rhel_upgrade_serial | default(1) }}"
  max_fail_percentage: 0
  tasks:
    - name: Upgrade
      ansible.builtin.import_role:
        name: rhel_upgrade
