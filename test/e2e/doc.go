// Package e2e tests the built binary in the lab. Its tests need the build tag "lab", root, and `make build`.
// They judge by asking the API server and the hosts, not by what the tool prints.
package e2e
