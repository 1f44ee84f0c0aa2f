//go:build unix

package outside

import (
	"context"
	"os/exec"
	"syscall"
	"time"
)

var errUnsupported error

// pollEvery is the time between two looks at a verifier's processes.
const pollEvery = 100 * time.Millisecond

// supervise runs cmd in a process group of its own, and leaves none of its
// processes alive.
//
// The group's leader is a guard that waits on a pipe from us and then kills the
// group. So the verifier dies even if we are killed outright, and the group's number
// cannot pass to a stranger while we still signal it.
func supervise(cmd *exec.Cmd, meter *Meter) error {
	guard := exec.CommandContext(context.Background(), "/bin/sh", "-c", "read _; kill -s KILL 0")
	guard.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if _, err := guard.StdinPipe(); err != nil { // guard.Wait closes it
		return err
	}
	if err := guard.Start(); err != nil {
		return err
	}
	group := guard.Process.Pid
	defer func() {
		killFamily(group)
		_ = guard.Wait()
	}()
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: group}
	cmd.Cancel = func() error {
		killFamily(group)
		return cmd.Process.Kill()
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	done := make(chan error, 1)
	go func() { done <- cmd.Wait() }()
	ticker := time.NewTicker(pollEvery)
	defer ticker.Stop()
	for {
		select {
		case err := <-done:
			return err
		case <-ticker.C:
			meter.update(group)
		}
	}
}

// A process is a row of the system's process table.
type process struct {
	id, parent, group int
	bytes             int64
	cpu               time.Duration
}

// family returns the members of a group and all their descendants. Those may be in
// other groups: timeout(1), which many scripts use, makes one of its own.
func family(group int) []process {
	var members []process
	children := map[int][]process{}
	for _, p := range processes() {
		if p.group == group {
			members = append(members, p)
		} else {
			children[p.parent] = append(children[p.parent], p)
		}
	}
	for i := 0; i < len(members); i++ {
		id := members[i].id
		members = append(members, children[id]...)
		delete(children, id)
	}
	return members
}

func killFamily(group int) {
	for _, p := range family(group) {
		if p.id == p.group && p.id != group {
			_ = syscall.Kill(-p.group, syscall.SIGKILL) // with what it forked since the list was made
		}
		_ = syscall.Kill(p.id, syscall.SIGKILL)
	}
	_ = syscall.Kill(-group, syscall.SIGKILL)
}

func (m *Meter) update(group int) {
	if m == nil {
		return
	}
	var bytes, cpu int64
	for _, p := range family(group) {
		bytes, cpu = bytes+p.bytes, cpu+int64(p.cpu)
	}
	m.bytes.Store(bytes)
	m.cpu.Store(cpu)
}
