---
- name: Find out which hook it is
  rhel_upgrade:
    step: begin-hook
  register: rhel_upgrade_result

# There is none if the run has been stopped meanwhile.
- name: Run it, and tell the run how that went
  when: rhel_upgrade_result.hook is defined
  block:
    - name: Gather facts for the hook
      ansible.builtin.setup:
      when: ansible_facts.nodename is not defined

    - name: Run {{ rhel_upgrade_result.hook | default('no hook') }}
      ansible.builtin.include_tasks: "{{ lookup('ansible.builtin.vars', rhel_upgrade_result.hook) }}"
      vars:
        l_cluster_version: "{{ rhel_upgrade_result.plan.to }}"
        rhel_upgrade_command: "{{ rhel_upgrade_result.command }}"
        openshift_node_kubeconfig_path: "{{ _rhel_upgrade_joined.kubeconfig }}"

    - name: Let the node go on
      rhel_upgrade:
        step: end-hook
  rescue:
    - name: Have the run fail the node
      rhel_upgrade:
        step: end-hook
        failure: "task {{ ansible_failed_task.name | default(ansible_failed_task.action | default(''), true) }} has failed"
