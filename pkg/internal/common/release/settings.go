package release

var settingEffects = map[string]string{
	"cni-directories":           "creates the CNI directories",
	"persistent-journal":        "keeps the journal across reboots",
	"kubelet-relabel-exclusion": "keeps an SELinux relabel away from the pods' volumes",
	"ipsec":                     "enables ipsec.service, with its NSS database in /var/lib/ipsec/nss",
	"netavark":                  "moves podman 5 from CNI to netavark",
	"no-container-tools":        "disables that dnf module, which hides the release's runc and podman",
}

// SettingEffect says what a host setting does.
func SettingEffect(name string) string { return settingEffects[name] }
