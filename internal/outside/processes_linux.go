package outside

import (
	"bytes"
	"os"
	"strconv"
	"strings"
	"time"
)

// The fields of /proc/PID/stat, counted from the one after the command's name.
const (
	statParent, statGroup = 1, 2
	// statTimes begins four: user and system time, its own and its reaped children's.
	statTimes, statResident = 11, 21
	// clockTick is the unit of those times on every architecture that Go supports.
	clockTick = 10 * time.Millisecond
)

// processes reads the process table. The libraries that do this link the C library,
// which would double the start-up time of every command.
func processes() []process {
	entries, _ := os.ReadDir("/proc") // without it, only the group itself can be killed
	var all []process
	for _, entry := range entries {
		id, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		stat, _ := os.ReadFile("/proc/" + entry.Name() + "/stat") // empty if it has just ended
		fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
		if len(fields) <= statResident {
			continue
		}
		field := func(i int) int {
			n, _ := strconv.Atoi(fields[i])
			return n
		}
		ticks := field(statTimes) + field(statTimes+1) + field(statTimes+2) + field(statTimes+3)
		all = append(all, process{id, field(statParent), field(statGroup), int64(field(statResident) * os.Getpagesize()), time.Duration(ticks) * clockTick})
	}
	return all
}
