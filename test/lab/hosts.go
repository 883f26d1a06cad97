package lab

import "rhel-upgrade/test/lab/internal/site"

// Reset gives a host of the scenario Hosts a new disk, with the RPMs and the config of OldRelease or NewRelease.
// It returns when the host has booted.
func (l *Lab) Reset(node, release string) error {
	return l.do("reset", site.Order{Node: node, Text: release})
}

// WriteNewConfig puts NewRelease's config on such a host, as the daemon does before its reboot.
func (l *Lab) WriteNewConfig(node string) error { return l.do("write-config", site.Order{Node: node}) }
