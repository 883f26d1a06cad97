// Package rpms builds the lab's signed RPMs and their repositories.
package rpms

import (
	"strings"

	"rhel-upgrade/test/lab/internal/run"
	"rhel-upgrade/test/lab/internal/site"
)

// Package describes one RPM.
type Package struct {
	Repo, Name, Version, Release string
	Tags                         []string          // further lines of the spec's preamble
	Files                        run.Tree          // text files and links
	Programs                     map[string]string // path on the node to path here
	Marks                        map[string]string // path to %config and the like
	Ghosts                       []string          // owned, but really from the Debian base
	Scriptlets                   string
	Subpackages                  []string // empty packages of the same version
	Erratum                      Erratum
}

// Programs are the real programs that the RPMs carry.
type Programs struct {
	Kubelet map[string]string // by Kubernetes version
	CRIO    map[string]string // by CRI-O version
	Crictl  string
}

// Next is the release after the cluster's, whose packages nothing should install.
var Next = site.Release{Version: "4.19.0", Kubernetes: "1.32.3", CRIO: "1.32.4"}

// KeyPath is where nodes have the key that signs the packages.
const KeyPath = "/etc/pki/rpm-gpg/RPM-GPG-KEY-lab"

var support = strings.Fields(`authconfig bash-completion bind-utils biosdevname bzip2 chrony cifs-utils
	containernetworking-plugins coreutils cryptsetup device-mapper-multipath dnsmasq dracut-network e2fsprogs
	glusterfs-fuse gzip iptables-services irqbalance iscsi-initiator-utils jq less libseccomp logrotate lvm2 mdadm
	microcode_ctl nano net-tools netavark NetworkManager NetworkManager-libreswan NetworkManager-ovs nfs-utils nmap-ncat
	openssh-clients openssh-server passwd policycoreutils-python-utils rsync selinux-policy-targeted setools-console
	sg3_utils shadow-utils skopeo sssd strace sudo tmux vim-minimal xfsprogs`)

// Catalog lists every package of every repository.
func Catalog(programs Programs) []Package {
	all := []Package{
		{Repo: site.RepoBase, Name: "redhat-release", Version: "8.10", Release: "0.3.el8",
			Tags: []string{"Provides: system-release, system-release(releasever) = 8, base-module(platform:el8), /bin/sh"},
			Files: run.Tree{
				"/usr/lib/os-release": {Text: osRelease},
				"/etc/redhat-release": {Text: "Red Hat Enterprise Linux release 8.10 (Ootpa)\n"},
			}},
		{Repo: site.RepoBase, Name: "xz", Version: "1.0", Release: "1.el8", Subpackages: support},
		{Repo: site.RepoBase, Name: "kernel", Version: "4.18.0", Release: "553.el8_10", Tags: []string{"Provides: installonlypkg(kernel)"}},
		{Repo: site.RepoBase, Name: "systemd", Version: "239", Release: "82.el8"},
		{Repo: site.RepoBase, Name: "tar", Version: "1.30", Release: "9.el8"},
		{Repo: site.RepoBase, Name: "oci-umount", Version: "2.3.4", Release: "2.el8", Files: run.Tree{"/usr/libexec/oci/hooks.d/oci-umount": run.Script("exit 0")}},
		{Repo: site.RepoBase, Name: "podman", Version: "4.3.1", Release: "1.el8", Ghosts: []string{"/usr/bin/podman"}},
		{Repo: site.RepoBase, Name: "conmon", Version: "2.1.6", Release: "1.el8", Ghosts: []string{"/usr/bin/conmon"}},
		{Repo: site.RepoBase, Name: "crun", Version: "1.8.1", Release: "1.el8", Ghosts: []string{"/usr/bin/crun"}},
		{Repo: site.RepoBase, Name: "runc", Version: "1.1.5", Release: "1.el8", Files: run.Tree{"/usr/bin/runc": {Link: "../sbin/runc"}}},
		{Repo: site.RepoBase, Name: "libreswan", Version: "4.12", Release: "2.el8", Marks: map[string]string{"/etc/ipsec.conf": "%config(noreplace)"},
			Files: run.Tree{
				"/etc/ipsec.conf":                       {Text: "config setup\n\tplutodebug=none\n\ninclude /etc/ipsec.d/*.conf\n"},
				"/usr/lib/systemd/system/ipsec.service": idleUnit,
				"/usr/sbin/ipsec":                       run.Script(`if [ "$1" = initnss ]; then touch "${3:-/var/lib/ipsec/nss}/cert9.db"; fi`),
			}},
		openVSwitch(site.RepoBase, "3.1", "Conflicts: openvswitch2.17"),

		{Repo: site.Repo418, Name: "afterburn", Version: "5.7.0", Release: "1.rhaos4.18.el8",
			Files: run.Tree{"/usr/bin/afterburn": run.Script("echo afterburn 5.7.0")}},

		{Repo: site.RepoErrata, Name: "systemd", Version: "239", Release: "82.el8_10.3", Erratum: Erratum{ID: "RHBA-2031:0011"}},
		{Repo: site.RepoErrata, Name: "tar", Version: "1.30", Release: "10.el8_10", Erratum: Erratum{"RHSA-2031:0012", "Moderate", "CVE-2031-0012"}},

		{Repo: site.RepoBadSig, Name: "openshift-clients", Version: "4.18.0", Release: "202512010000.p0.gbad5191.assembly.stream.el8"},

		// It conflicts with openshift-kubelet by its file alone, which the solver cannot see.
		{Repo: site.RepoLegacy, Name: "openshift-hyperkube", Version: "4.15.0", Release: "202402010000.p0.g1a2b3c4.assembly.stream.el8",
			Programs: map[string]string{"/usr/bin/kubelet": programs.Kubelet[site.Old.Kubernetes]}},
		openVSwitch(site.RepoLegacy, "2.17", "Conflicts: openvswitch3.1"),
		{Repo: site.RepoLegacy, Name: "site-flow-monitor", Version: "2.3", Release: "1.el8", Tags: []string{"Requires: openvswitch2.17"}},
	}
	all = append(all, nodePackages(site.Repo417, site.Old, "202412030000", "82", programs)...)
	all = append(all, nodePackages(site.Repo418, site.New, "202502260000", "86", programs)...)
	all = append(append(all, patchRelease(programs)...), offTheLists()...)
	for _, p := range nodePackages(site.RepoUpdate, site.Patch, "202503190000", "88", programs) {
		if p.Name == "cri-o" || p.Name == "containers-common" {
			p.Erratum = Erratum{} // so that --security alone would not take them
			all = append(all, p)
		}
	}
	return append(all, nodePackages(site.Repo419, Next, "202506100000", "90", programs)...)
}

// patchRelease has every kind of change: upgrades, a new dependency, an obsoleted package and a kernel.
func patchRelease(programs Programs) []Package {
	packages := []Package{
		{Repo: site.RepoPatch, Name: "kernel", Version: "4.18.0", Release: "553.30.1.el8_10", Tags: []string{"Provides: installonlypkg(kernel)"}},
		{Repo: site.RepoPatch, Name: "selinux-policy-targeted", Version: "1.0", Release: "2.el8"},
		{Repo: site.RepoPatch, Name: "conmon-rs", Version: "0.6.6", Release: "1.el8", Files: run.Tree{"/usr/bin/conmonrs": run.Script("exit 0")}},
	}
	for _, p := range nodePackages(site.RepoPatch, site.New, "202503120000", "87", programs) {
		switch p.Name {
		case "cri-o":
			p.Release, p.Tags = "3.rhaos4.18.el8", append(p.Tags, "Requires: conmon-rs", "Obsoletes: oci-umount")
			packages = append(packages, p)
		case "containers-common", "openshift-clients":
			packages = append(packages, p)
		}
	}
	return packages
}

// nodePackages are those that every release has its own build of.
func nodePackages(repo string, release site.Release, built, commonBuild string, programs Programs) []Package {
	minor := release.Version[:strings.LastIndex(release.Version, ".")]
	stream, rhaos := built+".p0.g5d4e3f2.assembly.stream.el8", ".rhaos"+minor+".el8"
	packages := []Package{
		{Name: "openshift-kubelet", Version: minor + ".0", Release: stream, Erratum: Erratum{"RHSA-2030:" + commonBuild + "01", "Low", "CVE-2030-" + commonBuild + "01"},
			Programs: map[string]string{"/usr/bin/kubelet": programs.Kubelet[release.Kubernetes]}},
		{Name: "openshift-clients", Version: minor + ".0", Release: stream},
		{Name: "cri-o", Version: release.CRIO, Release: "2" + rhaos,
			Tags:       []string{"Requires: conmon, containers-common >= 1-" + commonBuild},
			Programs:   map[string]string{"/usr/bin/crio": programs.CRIO[release.CRIO]},
			Files:      run.Tree{"/usr/lib/systemd/system/crio.service": {Text: crioUnit}},
			Erratum:    Erratum{"RHSA-2030:" + commonBuild + "00", "Moderate", "CVE-2030-" + commonBuild + "00"},
			Scriptlets: crioScriptlets},
		{Name: "containers-common", Version: "1", Release: commonBuild + rhaos,
			Files: run.Tree{
				"/etc/containers/storage.conf":    {Text: "# As packaged for " + minor + ".\n" + StorageConf},
				"/etc/containers/registries.conf": {Text: "# As packaged.\nshort-name-mode = \"enforcing\"\n"},
				"/etc/containers/policy.json":     {Text: `{"default": [{"type": "insecureAcceptAnything"}]}` + "\n"},
			},
			Marks: map[string]string{
				"/etc/containers/storage.conf":    "%config",
				"/etc/containers/registries.conf": "%config(noreplace)",
				"/etc/containers/policy.json":     "%config(noreplace)",
			}},
	}
	if release != Next {
		packages = append(packages, Package{Name: "cri-tools", Version: release.Kubernetes[:4] + ".0", Release: "1.el8",
			Programs: map[string]string{"/usr/bin/crictl": programs.Crictl}})
		for cloud, program := range []string{"ecr", "acr", "gcr"} {
			packages = append(packages, Package{
				Name:    "ose-" + []string{"aws", "azure", "gcp"}[cloud] + "-" + program + "-image-credential-provider",
				Version: minor + ".0", Release: stream,
				Files: run.Tree{"/usr/libexec/kubelet-image-credential-provider-plugins/" + program + "-credential-provider": run.Script("exit 1")},
			})
		}
	}
	for i := range packages {
		packages[i].Repo = repo
	}
	return packages
}

func openVSwitch(repo, stream, conflict string) Package {
	return Package{Repo: repo, Name: "openvswitch" + stream, Version: stream + ".0", Release: "1.el8fdp", Tags: []string{conflict},
		Files: run.Tree{
			"/usr/lib/systemd/system/openvswitch.service":  idleUnit,
			"/usr/lib/systemd/system/ovsdb-server.service": idleUnit,
			"/usr/sbin/ovs-vswitchd":                       run.Script("echo 'ovs-vswitchd (Open vSwitch) " + stream + ".0'"),
		}}
}

// StorageConf is a containers-storage.conf that works in a node.
const StorageConf = `[storage]
driver = "overlay"
runroot = "/run/containers/storage"
graphroot = "/var/lib/containers/storage"
`

var idleUnit = run.File{Text: `[Service]
Type=oneshot
RemainAfterExit=yes
ExecStart=/usr/bin/true

[Install]
WantedBy=multi-user.target
`}

const osRelease = `NAME="Red Hat Enterprise Linux"
VERSION="8.10 (Ootpa)"
ID="rhel"
ID_LIKE="fedora"
VERSION_ID="8.10"
PLATFORM_ID="platform:el8"
PRETTY_NAME="Red Hat Enterprise Linux 8.10 (Ootpa)"
`

const crioUnit = `[Unit]
Description=Container Runtime Interface for OCI (CRI-O)
Wants=network-online.target
After=network-online.target
Before=kubelet.service

[Service]
Type=notify
ExecStart=/usr/bin/crio
ExecReload=/bin/kill -s HUP $MAINPID
Delegate=yes
KillMode=process
TasksMax=infinity
Restart=on-failure
RestartSec=1

[Install]
WantedBy=multi-user.target
`

const crioScriptlets = `%pre
if [ -e /etc/lab/scriptlet-hook ]; then /etc/lab/scriptlet-hook pre; fi

%post
if [ -e /etc/lab/scriptlet-hook ]; then /etc/lab/scriptlet-hook post || exit; fi
systemctl daemon-reload || :
systemctl try-restart crio.service || :
`
