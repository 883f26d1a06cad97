// Package hostlab tests the host side on the lab's plain hosts, which have real dnf, rpm and systemd and no cluster.
// Run it with make host-test.
package hostlab
