package proc

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"unicode"
)

// procfs is the directory at which a proc file system is mounted.
type procfs string

// read returns one of a task's files.
func (p procfs) read(pid int, name string) (string, error) {
	data, err := os.ReadFile(filepath.Join(string(p), strconv.Itoa(pid), name))
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ESRCH) {
		return "", ErrGone
	}
	return string(data), err
}

// ticks is a time since boot in hundredths of a second, the unit of procfs on
// every architecture that Go supports.
type ticks uint64

func (p procfs) uptime() (ticks, error) {
	data, err := os.ReadFile(filepath.Join(string(p), "uptime"))
	if err != nil {
		return 0, err
	}
	first, _, _ := strings.Cut(string(data), " ")
	seconds, err := strconv.ParseFloat(first, 64)
	return ticks(seconds*100 + 0.5), err
}

// stat is what matters of /proc/PID/stat.
type stat struct {
	started ticks
	exited  bool
}

func parseStat(text string) (stat, error) {
	// Fields are numbered as in proc(5). The second is the command's name, in
	// parentheses, which can hold anything.
	const state, threads, startTime = 3, 20, 22
	fields := strings.Fields(text[strings.LastIndexByte(text, ')')+1:])
	if len(fields) <= startTime-state {
		return stat{}, errors.New("stat has too few fields")
	}
	started, err := strconv.ParseUint(fields[startTime-state], 10, 64)
	if err != nil {
		return stat{}, fmt.Errorf("stat has no start time: %w", err)
	}
	// A leader that has exited stays a zombie while its other threads run.
	zombie := fields[0] == "Z" && fields[threads-state] == "1"
	return stat{started: ticks(started), exited: zombie || fields[0] == "X"}, nil
}

// statusNumber returns the first number on the named line of /proc/PID/status.
// The kernel escapes the command's name there, so it cannot forge a line.
func statusNumber(text, key string) (int, error) {
	_, rest, _ := strings.Cut(text, "\n"+key+":\t")
	if end := strings.IndexAny(rest, "\t\n"); end >= 0 {
		rest = rest[:end]
	}
	n, err := strconv.Atoi(rest)
	if err != nil {
		return 0, fmt.Errorf("status has no %s", key)
	}
	return n, nil
}

func (p procfs) status(pid int, key string) (int, error) {
	text, err := p.read(pid, "status")
	if err != nil {
		return 0, err
	}
	return statusNumber(text, key)
}

// command returns the name of the process that a thread belongs to. Threads
// often have names of their own.
func (p procfs) command(tid int) (string, error) {
	leader, err := p.status(tid, "Tgid")
	if err != nil {
		return "", err
	}
	comm, err := p.read(leader, "comm")
	return commandName(comm), err
}

// commandName makes printable text of comm, which a process can set to any 15 bytes.
func commandName(comm string) string {
	name := strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return unicode.ReplacementChar
	}, strings.TrimSuffix(comm, "\n"))
	if name == "" {
		return "unnamed"
	}
	return name
}
