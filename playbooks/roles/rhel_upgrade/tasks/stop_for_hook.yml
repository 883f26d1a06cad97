---
- name: Go as far as the hook
  ansible.builtin.import_tasks: run.yml

# A node that is not drained gets none of the hooks around a drain, so from here on it must not be.
- name: Note whether it is installed in place
  ansible.builtin.set_fact:
    _rhel_upgrade_in_place: "{{ rhel_upgrade_result.plan.inPlace | default(false) }}"

# A node with nothing to do is not stopped, and gets no hooks.
- name: Stop for {{ _rhel_upgrade_hook }}
  ansible.builtin.include_tasks: hook.yml
  when: rhel_upgrade_result.outcome == 'stopped' and not _rhel_upgrade_in_place
