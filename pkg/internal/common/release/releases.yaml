# What a RHEL worker needs, as changes that accumulate from release to release.
# The format is described in docs/packages.md.
version: 1
changes:
- {from: "4.2", list: node, add: [cri-o, openshift-clients, openshift-hyperkube]}
- from: "4.2"
  list: support
  add: [authconfig, bash-completion, bind-utils, bridge-utils, bzip2, ceph-common, chrony, cloud-utils-growpart,
    container-storage-setup, containernetworking-plugins, coreutils, cri-tools, cryptsetup, device-mapper-multipath,
    dnsmasq, dracut-network, e2fsprogs, gzip, iptables-services, iscsi-initiator-utils, kernel, less, logrotate, lvm2,
    mdadm, nano, net-tools, NetworkManager, nfs-utils, nmap-ncat, openssh-clients, openssh-server, passwd, podman,
    policycoreutils-python, rsync, runc, selinux-policy-targeted, setools-console, sg3_utils, shadow-utils, skopeo,
    sssd, strace, sudo, systemd, tar, tmux, vim-minimal, xfsprogs, xz]
- {from: "4.2", list: support-arch, arch: x86_64, add: [biosdevname, glusterfs-fuse, irqbalance, microcode_ctl]}
- {from: "4.2", list: support-arch, arch: ppc64le, add: [irqbalance]}
- {from: "4.2", list: support-arch, arch: s390x, add: [s390utils-base]}
- {from: "4.2", list: rhel, set: ["7.0"]}
- {from: "4.2", list: settings, add: [cni-directories]}

- {from: "4.3", list: support, add: [cifs-utils], remove: [cloud-utils-growpart]}

- {from: "4.4", list: settings, add: [persistent-journal], remove: [cni-directories]}

- {from: "4.5", list: node, add: [podman]}
- {from: "4.5", list: support, remove: [podman]}

- {from: "4.6", list: support, add: [NetworkManager-ovs, openvswitch2.13]}

- {from: "4.7", list: node, add: [conmon, cri-tools, runc]}
- {from: "4.7", list: support, add: [jq], remove: [cri-tools, runc]}

- from: "4.9"
  list: support
  add: [libseccomp]
  remove: &rhel7 [openvswitch2.13, policycoreutils-python, bridge-utils, container-storage-setup, ceph-common]
- {from: "4.9", list: support-rhel, rhel: 7, add: *rhel7}
- {from: "4.9", list: support-rhel, rhel: 8, add: [openvswitch2.15, policycoreutils-python-utils]}
- {from: "4.9", list: rhel, add: ["8.4"]}

- {from: "4.10", list: rhel, remove: ["7.0"]}

- {from: "4.11", list: support-rhel, rhel: 8, add: [openvswitch2.17], remove: [openvswitch2.15]}
- {from: "4.11", list: support-arch, arch: aarch64, add: [irqbalance]}

- {from: "4.12", list: support-rhel, rhel: 8, add: [openvswitch3.1], remove: [openvswitch2.17]}

- {from: "4.14", list: node, add: [ose-aws-ecr-image-credential-provider]}
- {from: "4.14", list: settings, add: [kubelet-relabel-exclusion]}

- {from: "4.15", list: node, add: [ose-azure-acr-image-credential-provider, ose-gcp-gcr-image-credential-provider]}
- {from: "4.15", list: support, add: [libreswan, NetworkManager-libreswan]}
- {from: "4.15", list: settings, add: [ipsec]}
- {from: "4.15", list: rhel-supported, set: ["8.8"]}

- {from: "4.16", list: node, add: [openshift-kubelet], remove: [openshift-hyperkube]}

- {from: "4.17", list: node, add: [crun, netavark]}
- {from: "4.17", list: settings, add: [netavark]}

- {from: "4.18", list: node, add: [afterburn]}
- {from: "4.18", list: support-rhel, rhel: 9, add: [openvswitch3.1, policycoreutils-python-utils]}
- {from: "4.18", list: settings, add: [no-container-tools]}
- {from: "4.18", list: rhel, add: ["9.0"]}
