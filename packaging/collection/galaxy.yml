---
# dist.mk adds the version.
namespace: rhel_upgrade
name: workers
description: Upgrade the package-based RHEL workers of an OpenShift 4 cluster
authors: [The rhel-upgrade authors]
license: [Apache-2.0]
readme: README.md
tags: [infrastructure, linux, openshift]
