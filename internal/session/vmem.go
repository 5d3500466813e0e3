package session

import "context"

// VmemRatio is how much virtual memory a container may have for each byte of its size, or 0 if YARN does not count that.
// Where the site files are silent it asks the ResourceManager, since Hadoop 3.1 counts by default and later releases do not.
func (s *Session) VmemRatio(ctx context.Context) float64 {
	checked := s.Hadoop.VmemChecked()
	if !checked && s.Hadoop.Bool("yarn.nodemanager.vmem-check-enabled", true) {
		if rm, err := s.RM(); err == nil {
			checked, _ = rm.Before32(ctx) // the submission will meet the same error
		}
	}
	if !checked {
		return 0
	}
	return s.Hadoop.VmemRatio()
}
