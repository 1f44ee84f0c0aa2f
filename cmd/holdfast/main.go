// Command holdfast verifies neural networks. For work on a cluster, it hands over to
// holdfast-cluster.
package main

import (
	"os"

	"holdfast/internal/cli"
)

func main() { os.Exit(cli.Main(nil)) }
