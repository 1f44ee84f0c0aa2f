// Command holdfast-cluster is holdfast with NATS linked in. Holdfast runs it when it is
// needed, so that every other command starts faster.
package main

import (
	"context"
	"os"

	"holdfast"
	"holdfast/cluster"
	"holdfast/internal/cli"
)

func main() { os.Exit(cli.Main(transport{})) }

type transport struct{}

func (transport) Dial(ctx context.Context, server, ca string) (holdfast.Cluster, func(), error) {
	link, err := cluster.Dial(ctx, cluster.Address{Server: server, CA: ca})
	if err != nil {
		return nil, nil, err
	}
	return link, link.Close, nil
}

func (transport) Serve(listen, store, cert, key string) (address, token string, stop func(), err error) {
	s, err := cluster.Serve(cluster.ServerOptions{Listen: listen, Store: store, Cert: cert, Key: key})
	if err != nil {
		return "", "", nil, err
	}
	if token = "HOLDFAST_TOKEN"; os.Getenv(token) == "" {
		token, _ = cluster.TokenFile() // Serve has just used it
	}
	return s.Address(), token, s.Close, nil
}
