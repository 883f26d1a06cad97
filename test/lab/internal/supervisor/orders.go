package supervisor

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"

	"rhel-upgrade/test/lab/internal/node"
	"rhel-upgrade/test/lab/internal/run"
	"rhel-upgrade/test/lab/internal/site"
)

func (s *supervisor) serveOrders() error {
	listener, err := net.Listen("tcp", site.ControlAddress)
	if err != nil {
		return err
	}
	fmt.Print(site.ReadyLine)
	return http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var order site.Order
		var answer string
		err := json.NewDecoder(r.Body).Decode(&order)
		if err == nil {
			log.Printf("order %s %.200v", r.URL.Path[1:], fmt.Sprint(order))
			answer, err = s.obey(r.Context(), r.URL.Path[1:], order)
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		_, _ = io.WriteString(w, answer)
	}))
}

func (s *supervisor) obey(ctx context.Context, action string, order site.Order) (string, error) {
	switch action {
	case "proxy":
		if order.On {
			return "", s.proxy.Start()
		}
		s.proxy.Stop()
	case "throttle-proxy":
		s.proxy.Throttle(order.Number)
	case "proxy-password":
		s.proxy.SetPassword(order.Text)
	case "restart-api-server":
		return "", s.cluster.RestartAPIServer(ctx)
	case "revise":
		return s.revise(ctx, order.Text, order.Revision)
	case "update":
		return "", s.update(ctx, order.On)
	case "rotate-ca":
		return s.rotateCA(ctx)
	default:
		machine := s.machines[order.Node]
		if machine == nil {
			return "", fmt.Errorf("the lab has no machine %q", order.Node)
		}
		return "", s.obeyOnMachine(ctx, machine, action, order)
	}
	return "", nil
}

func (s *supervisor) obeyOnMachine(ctx context.Context, machine *node.Machine, action string, order site.Order) error {
	on := order.On
	switch action {
	case "reset":
		return s.resetHost(ctx, machine, order.Text)
	case "write-config":
		return writeConfig(machine, site.New)
	case "power":
		if on {
			return machine.PowerOn()
		}
		machine.PowerOff()
		return nil
	case "hold-boot":
		return machine.HoldBoot(on)
	case "cut-ssh":
		return cutSSH(site.NodeIP(machine.Name), on)
	case "slow-stop":
		if on {
			return os.RemoveAll(machine.Root() + site.FastStopFile)
		}
		return os.WriteFile(machine.Root()+site.FastStopFile, nil, 0o644)
	}
	return fmt.Errorf("unknown action %q", action)
}

func cutSSH(ip string, cut bool) error {
	element := " element ip lab cut { " + ip + " }"
	if !cut {
		// Deleting an element that is absent would be an error.
		return run.Input([]string{"add" + element, "delete" + element}, "nft", "-f", "-")
	}
	if err := run.Input([]string{"add" + element}, "nft", "-f", "-"); err != nil {
		return err
	}
	// The firewall resets a connection only when it next carries something.
	return run.Program("ss", "--kill", "--tcp", "dst", ip+":22")
}
