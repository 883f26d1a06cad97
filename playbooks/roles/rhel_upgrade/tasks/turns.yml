---
# Ansible has no other way to repeat tasks. The loop keeps the recursion shallow, however large the batch is.
- name: Run hooks as the nodes come to them
  ansible.builtin.include_tasks: round.yml
  loop: "{{ ansible_play_batch }}"
  loop_control:
    loop_var: _rhel_upgrade_round

- name: Go on until all are through
  ansible.builtin.include_tasks: turns.yml
  when: _rhel_upgrade_due.hosts | length > 0
