package systemd

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"io"
	"net"
	"os"
	"path/filepath"

	"github.com/godbus/dbus/v5"

	"rhel-upgrade/pkg/internal/host/command"
)

// privateSocket is where root's systemctl talks to systemd.
const privateSocket = "/run/systemd/private"

// WithoutJobs calls run so that, in the programs which it starts, systemctl answers truly but starts, stops and reloads nothing.
// Scriptlets thus leave the services to the reboot. At boot a restart would otherwise wait for a unit that is itself waiting for us.
//
// SYSTEMD_OFFLINE would have is-active say yes to everything, and RHEL 7 does not know it. So those programs get a socket
// of ours in place of systemd's, which passes all on but for the requests that act.
func WithoutJobs(run func() error) error {
	dir, err := os.MkdirTemp("/run", "rhel-upgrade-systemd-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	socket := filepath.Join(dir, "private")
	listener, err := net.Listen("unix", socket)
	if err != nil {
		return err
	}
	defer listener.Close()
	go serve(listener)
	return command.WithMount(socket, privateSocket, run)
}

func serve(listener net.Listener) {
	for {
		client, err := listener.Accept()
		if err != nil {
			return
		}
		go func() {
			defer client.Close()
			manager, err := net.Dial("unix", privateSocket)
			if err != nil {
				return
			}
			go func() {
				defer manager.Close()
				_ = passOn(bufio.NewReader(client), manager) // it ends when either side hangs up
			}()
			_, _ = io.Copy(client, manager)
		}()
	}
}

// passOn copies a D-Bus client's login, which is lines of text, and then its messages.
func passOn(client *bufio.Reader, manager io.Writer) error {
	for line := ""; line != "BEGIN\r\n"; {
		var err error
		if line, err = client.ReadString('\n'); err != nil {
			return err
		}
		if _, err := io.WriteString(manager, line); err != nil {
			return err
		}
	}
	for {
		message, err := readMessage(client)
		if err != nil {
			return err
		}
		if _, err := manager.Write(defused(message)); err != nil {
			return err
		}
	}
}

func readMessage(client *bufio.Reader) ([]byte, error) {
	const fixedHeader = 16
	header, err := client.Peek(fixedHeader)
	if err != nil {
		return nil, err
	}
	var order binary.ByteOrder = binary.LittleEndian
	if header[0] == 'B' {
		order = binary.BigEndian
	}
	body, fields := int(order.Uint32(header[4:])), int(order.Uint32(header[12:]))
	message := make([]byte, fixedHeader+(fields+7)/8*8+body)
	_, err = io.ReadFull(client, message)
	return message, err
}

// substitute is a request that changes nothing, and has the same kind of answer as the one that it stands for.
type substitute struct {
	iface, member string
	body          []any
}

const (
	managerInterface = "org.freedesktop.systemd1.Manager"
	// alwaysActive can be started at any time, and that job is done at once.
	alwaysActive = "-.slice"
)

func substituteFor(member string) (_ substitute, acts bool) {
	switch member {
	case "StartUnit", "StopUnit", "RestartUnit", "TryRestartUnit", "ReloadUnit", "ReloadOrRestartUnit", "ReloadOrTryRestartUnit":
		return substitute{managerInterface, "StartUnit", []any{alwaysActive, "ignore-dependencies"}}, true
	case "EnqueueUnitJob":
		return substitute{managerInterface, member, []any{alwaysActive, "start", "ignore-dependencies"}}, true
	case "EnqueueMarkedJobs", "KillUnit", "Reload", "Reexecute", "Reboot", "PowerOff", "Halt":
		return substitute{"org.freedesktop.DBus.Peer", "Ping", nil}, true
	}
	return substitute{}, false
}

// defused is the message itself, unless that would have systemd act.
func defused(raw []byte) []byte {
	message, err := dbus.DecodeMessage(bytes.NewReader(raw))
	if err != nil || message.Headers[dbus.FieldInterface].Value() != managerInterface {
		return raw
	}
	member, _ := message.Headers[dbus.FieldMember].Value().(string)
	with, acts := substituteFor(member)
	if !acts {
		return raw
	}
	message.Headers[dbus.FieldInterface] = dbus.MakeVariant(with.iface)
	message.Headers[dbus.FieldMember] = dbus.MakeVariant(with.member)
	message.Headers[dbus.FieldSignature] = dbus.MakeVariant(dbus.SignatureOf(with.body...))
	message.Body = with.body
	var encoded bytes.Buffer
	_ = message.EncodeTo(&encoded, binary.LittleEndian) // it has just been decoded, and only strings have changed
	return encoded.Bytes()
}
