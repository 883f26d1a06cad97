---
# For AWX and ansible-navigator. Put the RPM and the collection from make dist beside this file, under these names, and run:
#   ansible-builder build --tag rhel-upgrade-ee
version: 3

images:
  base_image:
    name: registry.access.redhat.com/ubi9/ubi:latest

dependencies:
  python_interpreter: {package_system: python3.12, python_path: /usr/bin/python3.12}
  # 2.16 is the last that runs hooks on RHEL 8's own Python.
  ansible_core: {package_pip: "ansible-core>=2.16,<2.17"}
  ansible_runner: {package_pip: ansible-runner}
  galaxy:
    collections:
      - {name: dist/rhel_upgrade-workers.tar.gz, type: file}
  system: [openssh-clients]

additional_build_files:
  - {src: rhel-upgrade.rpm, dest: dist}
  - {src: rhel_upgrade-workers.tar.gz, dest: dist}

additional_build_steps:
  append_final:
    - COPY _build/dist/rhel-upgrade.rpm /tmp/
    - RUN rpm --install /tmp/rhel-upgrade.rpm && rm /tmp/rhel-upgrade.rpm && rhel-upgrade --version
