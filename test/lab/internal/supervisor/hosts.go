package supervisor

import (
	"context"
	"errors"
	"fmt"
	"os"

	"golang.org/x/sync/errgroup"

	"rhel-upgrade/test/lab/internal/guest/daemon"
	"rhel-upgrade/test/lab/internal/guest/ondisk"
	"rhel-upgrade/test/lab/internal/node"
	"rhel-upgrade/test/lab/internal/render"
	"rhel-upgrade/test/lab/internal/run"
	"rhel-upgrade/test/lab/internal/site"
)

// startHosts boots the machines of a lab that has no cluster.
func (s *supervisor) startHosts(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, machine := range s.machines {
		group.Go(func() error { return s.resetHost(ctx, machine, site.New.Version) })
	}
	return group.Wait()
}

// timeSavers leave out the slowest things that a host does only for a cluster's sake.
var timeSavers = run.Tree{
	"/var/lib/containerd/preloaded": {},
	"/usr/bin/update-ca-trust":      run.Script("exit 0"),
	site.FastStopFile:               {},
}

// resetHost gives a machine a new disk with a release's RPMs and config, and returns when it has booted.
func (s *supervisor) resetHost(ctx context.Context, machine *node.Machine, version string) error {
	release, known := map[string]site.Release{site.Old.Version: site.Old, site.New.Version: site.New}[version]
	if !known || s.Shape.Scenario != site.Hosts {
		return fmt.Errorf("only the scenario %s can reset a host, and only to %s or %s", site.Hosts, site.Old.Version, site.New.Version)
	}
	config, _, err := standaloneConfig(release)
	if err != nil {
		return err
	}
	image := node.Image{
		Layers: s.Cache.Layers[version], Config: config, Hosts: s.Shape.Hosts(),
		AdminKey: s.adminKey.Public, HostKey: s.hostKeys[machine.Name], RegistryCA: s.registryCA.Cert, PauseImage: s.Cache.Images.Pause,
	}
	return run.Steps(
		machine.Wipe,
		func() error { return machine.Install(image) },
		func() error { return os.Remove(machine.Root() + daemon.FirstAnnotationsPath) },
		func() error { return writeConfig(machine, release) },
		func() error { return timeSavers.Write(machine.Root()) },
		machine.PowerOn,
		func() error { return s.awaitBoot(ctx, machine) },
	)
}

func standaloneConfig(release site.Release) (*ondisk.MachineConfig, []byte, error) {
	data, err := render.Standalone(release)
	if err != nil {
		return nil, nil, err
	}
	config, err := ondisk.Parse(data)
	return config, data, err
}

// writeConfig leaves a disk as the daemon does just before its reboot.
func writeConfig(machine *node.Machine, release site.Release) error {
	config, data, err := standaloneConfig(release)
	if err != nil {
		return err
	}
	disk := node.Unbooted(machine.Root())
	return errors.Join(disk.Write(config.Spec.Config), disk.WriteFile("/etc/machine-config-daemon/currentconfig", data, 0o644))
}

func (s *supervisor) awaitBoot(ctx context.Context, machine *node.Machine) error {
	return run.Until(ctx, func() error {
		_, err := s.onNode(machine.Name, "systemctl", "is-active", "multi-user.target")
		return err
	})
}
