// Package proxy is the lab's authenticating HTTP proxy.
package proxy

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"net/http/httputil"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"rhel-upgrade/test/lab/internal/site"
)

// chunk is the most that passes the throttle at once.
const chunk = 16 << 10

// Proxy can be stopped, started and slowed while it runs.
type Proxy struct {
	names   map[string]string
	limiter *rate.Limiter

	mutex    sync.Mutex
	log      *json.Encoder
	password string
	stop     func() // nil while stopped
}

// New makes a stopped proxy that logs requests, naming clients by their address in names.
func New(log io.Writer, names map[string]string) *Proxy {
	return &Proxy{names: names, limiter: rate.NewLimiter(rate.Inf, chunk), log: json.NewEncoder(log), password: site.ProxyPassword}
}

// Start listens, unless the proxy already does.
func (p *Proxy) Start() error {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.stop != nil {
		return nil
	}
	listener, err := net.Listen("tcp", site.ProxyAddress)
	if err != nil {
		return err
	}
	running, cancel := context.WithCancel(context.Background())
	server := &http.Server{Handler: p, BaseContext: func(net.Listener) context.Context { return running }}
	p.stop = func() { _ = listener.Close(); _ = server.Close(); cancel() }
	go func() { _ = server.Serve(listener) }()
	return nil
}

// Stop closes the port and every connection.
func (p *Proxy) Stop() {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.stop != nil {
		p.stop()
		p.stop = nil
	}
}

// Throttle limits all downloads together; 0 lifts the limit.
func (p *Proxy) Throttle(bytesPerSecond int) {
	p.limiter.SetLimit(cmp.Or(rate.Limit(max(bytesPerSecond, 0)), rate.Inf))
}

// SetPassword changes the password.
func (p *Proxy) SetPassword(password string) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.password = password
}

func (p *Proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if !p.admit(r) {
		w.Header().Set("Proxy-Authenticate", `Basic realm="lab"`)
		http.Error(w, "Proxy Authentication Required", http.StatusProxyAuthRequired)
		return
	}
	if r.Method == http.MethodConnect {
		p.tunnel(w, r)
		return
	}
	forward := httputil.ReverseProxy{
		Transport: &http.Transport{DialContext: p.dial, DisableKeepAlives: true, DisableCompression: true},
		Rewrite:   func(*httputil.ProxyRequest) {},
	}
	forward.ServeHTTP(w, r)
}

func (p *Proxy) admit(r *http.Request) bool {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	admitted := r.Header.Get("Proxy-Authorization") == "Basic "+base64.StdEncoding.EncodeToString([]byte(site.ProxyUser+":"+p.password))
	client, _, _ := net.SplitHostPort(r.RemoteAddr)
	_ = p.log.Encode(site.ProxyRequest{Time: time.Now(), Client: cmp.Or(p.names[client], client), Method: r.Method, Target: r.RequestURI, Denied: !admitted})
	return admitted
}

func (p *Proxy) tunnel(w http.ResponseWriter, r *http.Request) {
	server, err := p.dial(r.Context(), "tcp", r.Host)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadGateway)
		return
	}
	defer server.Close()
	client, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer client.Close()
	if _, err := io.WriteString(client, "HTTP/1.1 200 Connection established\r\n\r\n"); err != nil {
		return
	}
	ended := make(chan struct{}, 2)
	go func() { _, _ = io.Copy(server, buffered); ended <- struct{}{} }()
	go func() { _, _ = io.Copy(client, server); ended <- struct{}{} }()
	select {
	case <-ended:
	case <-r.Context().Done():
	}
}

func (p *Proxy) dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return throttled{conn, p.limiter}, nil
}

type throttled struct {
	net.Conn
	limiter *rate.Limiter
}

func (t throttled) Read(buffer []byte) (int, error) {
	n, err := t.Conn.Read(buffer[:min(len(buffer), chunk)])
	_ = t.limiter.WaitN(context.Background(), n)
	return n, err
}
