# Paths are relative to the directory that dist.mk prepares.
name: rhel-upgrade
version: ${VERSION}
release: "1"
arch: ${GOARCH}
platform: linux
license: Apache-2.0
description: |
  Upgrades the package-based RHEL workers of an OpenShift 4 cluster.
  Install it on the control host. On a worker it saves the upload, and satisfies fapolicyd.
rpm:
  summary: Upgrade the RHEL workers of an OpenShift 4 cluster
  buildhost: localhost
  signature:
    key_file: ${RPM_SIGNING_KEY}
contents:
  - {src: "${BINARY}", dst: /usr/bin/rhel-upgrade, expand: true, file_info: {mode: 0755}}
  - {src: rhel-upgrade, dst: /usr/bin/oc-rhel_upgrade, type: symlink, file_info: {mode: 0777}}
  - {src: rhel-upgrade.1.gz, dst: /usr/share/man/man1/rhel-upgrade.1.gz, type: doc, file_info: {mode: 0644}}
  - {src: completion/rhel-upgrade.bash, dst: /usr/share/bash-completion/completions/rhel-upgrade}
  - {src: completion/rhel-upgrade.zsh, dst: /usr/share/zsh/site-functions/_rhel-upgrade}
  - {dst: /usr/share/ansible/rhel-upgrade, type: dir}
  - {src: playbooks, dst: /usr/share/ansible/rhel-upgrade/playbooks, type: tree}
  - {dst: /usr/share/doc/rhel-upgrade, type: dir}
  - {src: "*.md", dst: /usr/share/doc/rhel-upgrade/}
  - {src: docs, dst: /usr/share/doc/rhel-upgrade/docs, type: tree}
  - {dst: /usr/share/licenses/rhel-upgrade, type: dir}
  - {src: LICENSE, dst: /usr/share/licenses/rhel-upgrade/LICENSE, type: license}
