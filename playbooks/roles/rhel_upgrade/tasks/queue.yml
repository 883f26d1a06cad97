---
# In any other order, a node could wait for a place that a later one holds.
- name: Queue the nodes that have work, in the order that rhel-upgrade gives
  ansible.builtin.add_host:
    name: "{{ item }}"
    groups: rhel_upgrade_queue
  loop: >-
    {{ ansible_play_hosts | zip(ansible_play_hosts | map('extract', hostvars, 'rhel_upgrade_result'))
       | selectattr('1.outcome', 'eq', 'stopped') | sort(attribute='1.order', case_sensitive=true) | map('first') | list }}
  changed_when: false
