package accounts

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/otel-rdma/rdmareceiver/internal/model"
)

const (
	maxJobFile = 4096
	// maxValue is where each value is cut, since each becomes a label.
	maxValue = 128
)

// readJobFile reads a job's file if only root can have written it. Nobody else can
// then swap the file between the check and the read.
func readJobFile(dir, job string) (model.Account, error) {
	if info, err := os.Stat(dir); err != nil {
		return model.Account{}, err
	} else if !onlyRootWrites(info) {
		return model.Account{}, fmt.Errorf("others than root can write to %s", dir)
	}
	path := filepath.Join(dir, job)
	switch info, err := os.Lstat(path); {
	case err != nil:
		return model.Account{}, err
	case !info.Mode().IsRegular() || info.Size() > maxJobFile:
		return model.Account{}, fmt.Errorf("%s is not a regular file of at most %d bytes", path, maxJobFile)
	case !onlyRootWrites(info):
		return model.Account{}, fmt.Errorf("others than root can write to %s", path)
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return model.Account{}, err
	}
	account, err := parseJobFile(string(data))
	if err != nil {
		return model.Account{}, fmt.Errorf("%s: %w", path, err)
	}
	return account, nil
}

// parseJobFile reads lines such as "account=ml". It skips the keys that it does
// not know, so that a later prolog may add some.
func parseJobFile(text string) (account model.Account, err error) {
	fields := map[string]*string{
		"uid": &account.UserID, "user": &account.UserName,
		"account": &account.SlurmAccount, "partition": &account.Partition, "array_id": &account.ArrayID,
	}
	for line := range strings.Lines(text) {
		key, value, _ := strings.Cut(line, "=")
		if field := fields[strings.TrimSpace(key)]; field != nil {
			// A user can choose the account, so no value may spoil the file.
			value = model.OneLine(strings.TrimSpace(value))
			*field = strings.ToValidUTF8(value[:min(len(value), maxValue)], "")
		}
	}
	if _, err := strconv.ParseUint(account.UserID, 10, 32); err != nil {
		return model.Account{}, fmt.Errorf("uid is %q, and not a user's id", account.UserID)
	}
	return account, nil
}

// readUserNames returns the names in a passwd file, by user id. Package os/user
// would read the container's file and not the host's, or wait for a directory server.
func readUserNames(path string) map[string]string {
	data, _ := os.ReadFile(path) // Without the file, users go by their ids.
	names := map[string]string{}
	for _, line := range slices.Backward(strings.Split(string(data), "\n")) { // The first name of an id counts.
		if fields := strings.Split(line, ":"); len(fields) > 2 && !strings.HasPrefix(line, "#") {
			names[fields[2]] = model.OneLine(fields[0])
		}
	}
	return names
}
