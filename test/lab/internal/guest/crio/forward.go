package main

import (
	"bytes"
	"context"
	"encoding/binary"
	"io"
	"net"
	"net/http"
	"net/http/httputil"
)

const versionCall = "/runtime.v1.RuntimeService/Version"

func plainHTTP2() *http.Protocols {
	var protocols http.Protocols
	protocols.SetUnencryptedHTTP2(true)
	return &protocols
}

func newBackend() *http.Transport {
	return &http.Transport{
		Protocols:          plainHTTP2(),
		DisableCompression: true,
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "unix", containerdSocket)
		},
	}
}

// answers reports whether containerd's CRI service has finished starting.
func answers(backend *http.Transport) bool {
	client := http.Client{Transport: backend}
	response, err := client.Post("http://containerd"+versionCall, "application/grpc", bytes.NewReader(message()))
	if err != nil {
		return false
	}
	defer response.Body.Close()
	_, _ = io.Copy(io.Discard, response.Body)
	return response.Trailer.Get("Grpc-Status") == "0"
}

func newFrontend(backend *http.Transport) *http.Server {
	mux := http.NewServeMux()
	mux.HandleFunc(versionCall, func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		w.Header().Set("Content-Type", "application/grpc")
		w.Header().Set("Trailer", "Grpc-Status")
		_, _ = w.Write(message("0.1.0", "cri-o", version, "v1"))
		w.Header().Set("Grpc-Status", "0")
	})
	mux.Handle("/", &httputil.ReverseProxy{
		Transport:      backend,
		Rewrite:        func(r *httputil.ProxyRequest) { r.Out.URL.Scheme, r.Out.URL.Host = "http", "containerd" },
		ModifyResponse: statusToTrailer,
	})
	return &http.Server{Handler: mux, Protocols: plainHTTP2()}
}

// statusToTrailer keeps gRPC's errors: they come as headers that end the stream, which a proxy cannot repeat.
func statusToTrailer(response *http.Response) error {
	if response.Header.Get("Grpc-Status") == "" {
		return nil
	}
	response.Trailer = http.Header{}
	for _, name := range []string{"Grpc-Status", "Grpc-Message"} {
		response.Trailer.Set(name, response.Header.Get(name))
		response.Header.Del(name)
	}
	return nil
}

// message frames a protobuf message whose fields 1, 2, ... are the given strings.
func message(fields ...string) []byte {
	var body []byte
	for i, field := range fields {
		body = append(body, byte(i+1)<<3|2)
		body = append(binary.AppendUvarint(body, uint64(len(field))), field...)
	}
	return append(binary.BigEndian.AppendUint32([]byte{0}, uint32(len(body))), body...)
}
