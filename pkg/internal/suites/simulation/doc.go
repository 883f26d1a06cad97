// Package simulation has only tests. They run the real rollout, upgrade, schedule, lifecycle, hostconn, lease and install
// against a cluster, an MCO and hosts that live in memory, with faults drawn from a seed.
package simulation
