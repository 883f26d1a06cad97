package snapshot

import (
	"context"
	"maps"
	"slices"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"rhel-upgrade/pkg/gate"
	"rhel-upgrade/pkg/internal/admin/nodestate"
)

const concurrentGets = 16

// configCache holds the MachineConfigs fetched so far, by name.
type configCache map[string]cachedConfig

type cachedConfig struct {
	// config is nil if the server has none of that name.
	config   *mcfgv1.MachineConfig
	withSpec bool
}

// namedConfigs says, for each config that a pool or a node names, whether its spec is needed.
func namedConfigs(s *gate.Snapshot) map[string]bool {
	withSpec := map[string]bool{}
	for i := range s.Pools {
		for _, source := range slices.Concat(s.Pools[i].Spec.Configuration.Source, s.Pools[i].Status.Configuration.Source) {
			withSpec[source.Name] = false
		}
	}
	for i := range s.Pools {
		withSpec[s.Pools[i].Spec.Configuration.Name] = true
		withSpec[s.Pools[i].Status.Configuration.Name] = true
	}
	for i := range s.Nodes {
		withSpec[s.Nodes[i].Annotations[nodestate.CurrentConfig]] = true
		withSpec[s.Nodes[i].Annotations[nodestate.DesiredConfig]] = true
	}
	delete(withSpec, "")
	return withSpec
}

// addConfigs gets them one by one, as a cluster keeps every config that it ever rendered.
func (l *Live) addConfigs(ctx context.Context, s *gate.Snapshot, cache configCache) error {
	withSpec := namedConfigs(s)
	names := slices.Sorted(maps.Keys(withSpec))
	found := make([]cachedConfig, len(names))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(concurrentGets)
	for i, name := range names {
		if cached, ok := cache[name]; ok && (cached.withSpec || !withSpec[name]) {
			found[i] = cached
			continue
		}
		group.Go(func() error {
			config, err := l.getConfig(ctx, name, withSpec[name])
			found[i] = cachedConfig{config, withSpec[name]}
			if apierrors.IsNotFound(err) {
				return nil
			}
			return configs.explain("get", err)
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	for i, name := range names {
		cache[name] = found[i]
		if found[i].config != nil {
			s.Configs = append(s.Configs, *found[i].config)
		}
	}
	return nil
}

func (l *Live) getConfig(ctx context.Context, name string, withSpec bool) (*mcfgv1.MachineConfig, error) {
	if !withSpec {
		partial, err := l.configMetadata.Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return nil, err
		}
		return trim(&mcfgv1.MachineConfig{ObjectMeta: partial.ObjectMeta}).(*mcfgv1.MachineConfig), nil
	}
	whole, err := l.configs.Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	config, err := configs.convert(whole)
	if err != nil {
		return nil, err
	}
	return config.(*mcfgv1.MachineConfig), nil
}
