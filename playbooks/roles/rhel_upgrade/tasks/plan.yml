---
- name: Plan, and save that if rhel_upgrade_plan is set
  ansible.builtin.import_tasks: begin.yml
  vars:
    _rhel_upgrade_command: plan

- name: Show the plan
  ansible.builtin.import_tasks: end.yml

- name: Write the plan's page
  rhel_upgrade:
    step: page
    binary: "{{ rhel_upgrade_binary }}"
    plan: "{{ rhel_upgrade_plan }}"
  run_once: true # noqa: run-once[task]
  when: rhel_upgrade_plan | length > 0 and not ansible_check_mode
