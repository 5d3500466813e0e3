package yarn

import "regexp"

// memoryUsePattern matches the words of Hadoop's ContainersMonitorImpl.
var memoryUsePattern = regexp.MustCompile(`([\d.]+ ?[KMGTPE]?B) of ([\d.]+ ?[KMGTPE]?B) (physical|virtual) memory used`)

// MemoryUse finds amounts such as "1.2 GB" in the diagnostics of a container that
// was killed for using too much memory. kind is "physical" or "virtual".
func MemoryUse(diagnostics, kind string) (used, limit string, ok bool) {
	for _, m := range memoryUsePattern.FindAllStringSubmatch(diagnostics, -1) {
		if m[3] == kind {
			return m[1], m[2], true
		}
	}
	return "", "", false
}
