package login

import (
	"k8s.io/client-go/rest"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// credentials are the part of a kubeconfig that a new login replaces.
type credentials struct {
	token, tokenFile         string
	certificateFile, keyFile string
	certificate, key         []byte
	provider                 *clientcmdapi.AuthProviderConfig
	program                  *clientcmdapi.ExecConfig
}

func credentialsOf(c *rest.Config) credentials {
	return credentials{c.BearerToken, c.BearerTokenFile, c.CertFile, c.KeyFile, c.CertData, c.KeyData, c.AuthProvider, c.ExecProvider}
}

// putInto returns a copy.
func (c credentials) putInto(old *rest.Config) *rest.Config {
	config := rest.CopyConfig(old)
	config.BearerToken, config.BearerTokenFile = c.token, c.tokenFile
	config.CertFile, config.KeyFile = c.certificateFile, c.keyFile
	config.CertData, config.KeyData = c.certificate, c.key
	config.AuthProvider, config.ExecProvider = c.provider, c.program
	return config
}
