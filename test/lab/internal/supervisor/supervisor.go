// Package supervisor is process 1 of a lab: it starts everything and takes orders for faults.
package supervisor

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"reflect"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"time"

	"rhel-upgrade/test/lab/internal/cache"
	"rhel-upgrade/test/lab/internal/cluster"
	"rhel-upgrade/test/lab/internal/controller"
	"rhel-upgrade/test/lab/internal/node"
	"rhel-upgrade/test/lab/internal/pki"
	"rhel-upgrade/test/lab/internal/proxy"
	"rhel-upgrade/test/lab/internal/site"
)

// Plan is what the supervisor is told on its standard input.
type Plan struct {
	Dir     site.Dir
	Shape   site.Shape
	Cache   *cache.Cache
	Cgroups node.Cgroups
}

type supervisor struct {
	Plan
	registryCA pki.Pair
	proxy      *proxy.Proxy
	cluster    *cluster.Cluster
	controller *controller.Controller
	machines   map[string]*node.Machine
	// adminKey and hostKeys stay the same when a disk is made anew.
	adminKey pki.SSHKey
	hostKeys map[string]pki.SSHKey
	// kubeletCAs are the authorities in the ControllerConfig, which has had one generation for each.
	kubeletCAs []string
	// build is the running controller's.
	build controllerBuild
	// rendering keeps two orders from changing the configs at once.
	rendering sync.Mutex
	// updatedTo is nil until the cluster has been told to take the patch release.
	updatedTo *site.Release
}

// Run starts the lab, prints site.ReadyLine and serves orders. It returns only on failure.
func Run(plan Plan) error {
	if os.Getpid() != 1 {
		return fmt.Errorf("the supervisor runs only in namespaces of its own; use `lab up`")
	}
	log.SetFlags(log.Ltime | log.Lmicroseconds)
	s := &supervisor{Plan: plan, registryCA: pki.NewCA("lab registry"), machines: map[string]*node.Machine{}}
	ctx, cancel := context.WithTimeout(context.Background(), 6*time.Minute+time.Duration(plan.Shape.Nodes)*20*time.Second)
	defer cancel()
	for _, step := range s.steps() {
		name := runtime.FuncForPC(reflect.ValueOf(step).Pointer()).Name()
		log.Print(strings.TrimSuffix(name[strings.LastIndex(name, ".")+1:], "-fm"))
		if err := step(ctx); err != nil {
			return err
		}
	}
	return s.serveOrders()
}

func (s *supervisor) steps() []func(context.Context) error {
	first := []func(context.Context) error{s.isolate, s.announce, s.startNetwork, s.startServices, s.makeMachines}
	if s.Shape.Scenario == site.Hosts {
		return append(first, s.startHosts)
	}
	return append(first,
		s.prepareCluster,
		s.installMachines,
		s.startCluster,
		s.awaitNodes,
		s.awaitDaemons,
		s.startRealController,
		s.renderNewRelease,
		s.startWorkload,
		s.playScenario,
	)
}

// announce comes early, so that `lab exec` can look into a lab that is slow to start.
func (s *supervisor) announce(context.Context) error {
	// /proc is that of the outer machine, so this is the ID by which clients know this process.
	self, err := os.Readlink("/proc/self")
	if err != nil {
		return err
	}
	info := site.Info{Version: site.InfoVersion, Images: s.Cache.Images}
	if info.PID, err = strconv.Atoi(self); err != nil {
		return err
	}
	data, err := json.Marshal(info)
	if err != nil {
		return err
	}
	return os.WriteFile(s.Dir.InfoFile(), data, 0o644)
}
