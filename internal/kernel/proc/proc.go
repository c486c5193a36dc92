package proc

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"unicode"

	"github.com/prometheus/procfs"
)

// process returns the process or thread with the given id.
func (r *Resolver) process(pid int) (procfs.Proc, error) {
	proc, err := procfs.NewFS(r.dir)
	if err != nil {
		return procfs.Proc{}, err
	}
	return proc.Proc(pid)
}

func (r *Resolver) membership(process procfs.Proc) (membership, error) {
	cgroups, err := process.Cgroups()
	if err != nil {
		return membership{}, fmt.Errorf("cgroup: %w", err)
	}
	return memberOf(cgroups, r.hostContainer), nil
}

// uptime returns the time since boot in the clock ticks of a process's start
// time. A tick is a hundredth of a second on every architecture that Go supports.
// Package procfs does not read this file.
func (r *Resolver) uptime() (uint64, error) {
	data, err := os.ReadFile(filepath.Join(r.dir, "uptime"))
	if err != nil {
		return 0, err
	}
	first, _, _ := strings.Cut(string(data), " ")
	seconds, err := strconv.ParseFloat(first, 64)
	return uint64(seconds*100 + 0.5), err
}

// status reads a process's status file. It refuses a file that says nothing,
// which package procfs would report as one of a process that root owns.
func status(process procfs.Proc) (procfs.ProcStatus, error) {
	s, err := process.NewStatus()
	if err == nil && s.Name == "" && s.TGID == 0 {
		err = errors.New("the file has no Name or Tgid")
	}
	if err != nil {
		return s, fmt.Errorf("status: %w", err)
	}
	return s, nil
}

// command returns the name of the process that a thread belongs to. Threads
// often have names of their own.
func (r *Resolver) command(thread procfs.Proc) (string, error) {
	s, err := status(thread)
	if err != nil {
		return "", err
	}
	leader, err := r.process(s.TGID)
	if err != nil {
		return "", err
	}
	// Proc.Comm would trim the name, and so merge commands that differ.
	stat, err := leader.Stat()
	if err != nil {
		return "", fmt.Errorf("stat: %w", err)
	}
	return commandName(stat.Comm), nil
}

// commandName makes printable text of comm, which a process can set to any 15 bytes.
func commandName(comm string) string {
	name := strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return unicode.ReplacementChar
	}, comm)
	return cmp.Or(name, "unnamed")
}
