---
# By name, because "is defined" is also false for a variable that refers to an undefined one.
- name: Find the hooks and package lists that are set
  ansible.builtin.set_fact:
    _rhel_upgrade_hooks: "{{ _rhel_upgrade_names | zip(query('ansible.builtin.vars', *_rhel_upgrade_names)) | selectattr('1') | map('first') | list }}"
    _rhel_upgrade_list_names: "{{ query('ansible.builtin.varnames', '^openshift_node_(packages|support_packages(_base|_by_arch|_by_os_major_version)?)$') }}"
    _rhel_upgrade_lists: {}
  vars:
    _rhel_upgrade_names: "{{ query('ansible.builtin.varnames', '^openshift_node_(pre_cordon|pre_upgrade|pre_uncordon|post_upgrade)_hook$') }}"

# Nothing else needs Python on the host.
- name: Check that the host can run its hooks
  when:
    - _rhel_upgrade_hooks | length > 0
    - _rhel_upgrade_command | default('upgrade') in ['upgrade', 'rollback']
    - ansible_facts.nodename is not defined
  block:
    # One that the MCO is rebooting is asked again before its hooks.
    - name: Gather facts for them
      ansible.builtin.setup:
      ignore_unreachable: true
      any_errors_fatal: false
  rescue:
    - name: Say what the hooks need
      ansible.builtin.fail:
        msg: >-
          The host has hooks, and Ansible {{ ansible_version.full }} cannot gather its facts, as shown above.
          From 2.17 on, Ansible does not run on RHEL 8's own Python.
          Next: if that is the cause, run dnf install python3.12 on the host, and set ansible_python_interpreter=/usr/bin/python3.12.

- name: Check that the hook files exist
  ansible.builtin.fail:
    msg: >-
      {{ _rhel_upgrade_name }} is "{{ lookup('ansible.builtin.vars', _rhel_upgrade_name) }}", which is no file on the control host.
      Next: give the absolute path of a task file.
  loop: "{{ _rhel_upgrade_hooks }}"
  loop_control:
    loop_var: _rhel_upgrade_name
  when: >-
    (query('ansible.builtin.first_found', {'files': [lookup('ansible.builtin.vars', _rhel_upgrade_name)], 'skip': true}) + [''])[0] is not file

- name: Read the package lists
  when: _rhel_upgrade_list_names | length > 0
  block:
    - name: Read each package list
      ansible.builtin.set_fact:
        _rhel_upgrade_lists: >-
          {{ _rhel_upgrade_lists | combine({
            _rhel_upgrade_name | regex_replace('^openshift_(node_(?=support))?|_packages', ''): lookup('ansible.builtin.vars', _rhel_upgrade_name)
          }) }}
      loop: "{{ _rhel_upgrade_list_names }}"
      loop_control:
        loop_var: _rhel_upgrade_name
      # Lists copied from openshift-ansible end some names with these. The action plugin cuts them at the mark.
      vars:
        crio_latest: "@pinned@"
        l_cluster_version: "@pinned@"
        l_kubernetes_version: "@pinned@"
        l_kubernetes_server_version: "@pinned@"
  rescue:
    - name: Explain the package lists
      ansible.builtin.fail:
        msg: >-
          A package list refers to a variable that is not set, named above. openshift-ansible's default lists are not variables here,
          and no facts are gathered for a list.
          Next: write the list out, or unset it and put --package NAME or --exclude NAME in rhel_upgrade_args.
