---
galaxy_info:
  author: The rhel-upgrade authors
  description: Upgrades a package-based RHEL worker of an OpenShift 4 cluster
  license: Apache-2.0
  min_ansible_version: "2.14"
# Its task files are included one after another.
allow_duplicates: true
