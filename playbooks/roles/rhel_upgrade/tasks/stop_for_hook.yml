---
- name: Go as far as the hook
  ansible.builtin.import_tasks: run.yml

# A node with nothing to do is not stopped, and gets no hooks.
- name: Stop for {{ _rhel_upgrade_hook }}
  ansible.builtin.include_tasks: hook.yml
  when: rhel_upgrade_result.outcome == 'stopped'
