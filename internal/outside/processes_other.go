//go:build unix && !linux

package outside

import (
	"context"
	"fmt"
	"os/exec"
	"strings"
	"time"
)

// processes reads the process table from ps, whose times are minutes:seconds.
func processes() []process {
	// If ps fails, only the group itself can be killed.
	out, _ := exec.CommandContext(context.Background(), "ps", "-A", "-o", "pid=", "-o", "ppid=", "-o", "pgid=", "-o", "rss=", "-o", "time=").Output()
	var all []process
	for line := range strings.Lines(string(out)) {
		var p process
		var minutes, seconds float64
		if n, _ := fmt.Sscanf(line, "%d %d %d %d %f:%f", &p.id, &p.parent, &p.group, &p.bytes, &minutes, &seconds); n >= 4 {
			p.bytes, p.cpu = p.bytes<<10, time.Duration((60*minutes+seconds)*float64(time.Second))
			all = append(all, p)
		}
	}
	return all
}
