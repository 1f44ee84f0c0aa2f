package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"

	"github.com/spf13/cobra"

	"holdfast"
)

// A Transport reaches a cluster. The main program has none, because linking one would add
// half to its start-up. It hands such commands to a second program, which has one.
type Transport interface {
	// Dial connects to a server. The file of certificates to trust may be empty.
	Dial(ctx context.Context, server, ca string) (link holdfast.Cluster, hangUp func(), err error)
	// Serve starts a server, and says where its token is.
	Serve(listen, store, cert, key string) (address, token string, stop func(), err error)
}

// transport is set once, by Main.
var transport Transport

// companion is the name of the program that has a transport.
const companion = "holdfast-cluster"

// handOver runs the companion on the same arguments. It returns only an error or, where a
// process cannot be replaced, the companion's exit status.
func handOver() error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	path, err := exec.LookPath(filepath.Join(filepath.Dir(self), companion))
	if err != nil {
		return fmt.Errorf("clusters need the program %s beside this one; `go install ./cmd/...` installs both", companion)
	}
	return replaceProcess(path, os.Args[1:])
}

// serverFlags are those of every command that can use a cluster.
type serverFlags struct{ server, ca string }

func (f *serverFlags) add(cmd *cobra.Command, usage string) {
	cmd.Flags().StringVar(&f.server, "server", "", usage)
	cmd.Flags().StringVar(&f.ca, "tls-ca", "", "trust the server by the certificates in `FILE`, and not by the system's")
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if f.server != "" && transport == nil {
			return handOver()
		}
		return nil
	}
}

// dial returns nil if no server is named.
func (f *serverFlags) dial(cmd *cobra.Command) (link holdfast.Cluster, hangUp func(), err error) {
	if f.server == "" {
		return nil, func() {}, nil
	}
	return transport.Dial(cmd.Context(), f.server, f.ca)
}

const serverUsage = "run on the cluster whose server is at `HOST:PORT`"

func serveCommand() *cobra.Command {
	var listen, store, cert, key string
	cmd := &cobra.Command{
		Use:   "serve --store DIR",
		Short: "Run the server of a cluster",
		Long: `Run a NATS server with JetStream, which workers join and runs are sent to. The first line of
output is its address.

Clients need its token: HOLDFAST_TOKEN if that is set, and else one that is made and kept in
your configuration folder. Except on loopback, TLS is required.`,
		Example: `  holdfast serve --store queue
  holdfast serve --store queue --listen 0.0.0.0:4222 --tls-cert server.pem --tls-key server.key`,
		Args: arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if transport == nil {
				return handOver()
			}
			address, token, stop, err := transport.Serve(listen, store, cert, key)
			if err != nil {
				return err
			}
			defer stop()
			fmt.Fprintf(cmd.OutOrStdout(), "%s\nListening. The token is in %s.\n", address, token)
			<-cmd.Context().Done()
			return nil
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&store, "store", "", "keep queues and files in `DIR`")
	flags.StringVar(&listen, "listen", "", "the `HOST:PORT` to listen on (default 127.0.0.1:4222)")
	flags.StringVar(&cert, "tls-cert", "", "the server's certificate `FILE`")
	flags.StringVar(&key, "tls-key", "", "its private key `FILE`")
	return cmd
}

func workerCommand() *cobra.Command {
	var f manyFlags
	cmd := &cobra.Command{
		Use:   "worker --server HOST:PORT",
		Short: "Lend this machine to a cluster",
		Long:  "Solve a cluster's queries until interrupted. Workers may come and go while a run lasts.",
		Example: `  holdfast worker --server 127.0.0.1:4222
  HOLDFAST_TOKEN=… holdfast worker --server head.example.org:4222 --tls-ca ca.pem --memory 8G`,
		Args: arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			o, err := f.runOptions()
			if err != nil || f.remote.server == "" {
				return usageError(cmd, errors.Join(err, errors.New("--server is needed")))
			}
			link, hangUp, err := f.remote.dial(cmd)
			if err != nil {
				return err
			}
			defer hangUp()
			shareCores(&o)
			fmt.Fprintf(cmd.OutOrStdout(), "Working for %s, on %s.\n", oneLine(f.remote.server), plural(o.Workers, "core"))
			return holdfast.Work(cmd.Context(), link, o)
		},
	}
	cmd.Flags().SortFlags, f.attack = false, true
	f.remote.add(cmd, "join the server at `HOST:PORT`")
	f.addMachine(cmd)
	f.addDevice(cmd)
	f.addScheduler(cmd)
	return cmd
}

// shareCores leaves a thread to spare, so that the scheduler wakes on time and no worker
// waits while results are synced.
func shareCores(o *holdfast.RunOptions) {
	cores := runtime.GOMAXPROCS(0)
	if o.Workers == 0 {
		o.Workers = cores
	}
	runtime.GOMAXPROCS(min(o.Workers, cores) + 1)
	limitHeap(o.Memory)
}
