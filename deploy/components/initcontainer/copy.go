package initcontainer

import (
	"os"
	"path/filepath"
)

// copyRdmactl copies the rdmactl that is beside this program, so that a container
// of another image, such as node-problem-detector's, can run it from a volume.
func copyRdmactl(to string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	program, err := os.ReadFile(filepath.Join(filepath.Dir(self), "rdmactl"))
	if err != nil {
		return err
	}
	return os.WriteFile(to, program, 0o755)
}
