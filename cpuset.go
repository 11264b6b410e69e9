package allcores

import "github.com/allcores/allcores/internal/cpu"

// A CPUSet is a list of logical CPU numbers, as [PinTo] takes them.
type CPUSet []int

// AllowedCPUs returns the CPUs that this process may run on, in order. The result equals [CPUs]().Allowed, but is
// cheaper to get, since AllowedCPUs reads neither cgroups nor the topology.
func AllowedCPUs() CPUSet {
	return CPUSet(cpu.Allowed())
}

// ParseCPUSet reads the list format of Linux and taskset, such as "0-3,8". The result is sorted and has no repeats.
// The CPUs need not exist, but the list must not be empty.
func ParseCPUSet(text string) (CPUSet, error) {
	set, err := cpu.ParseSet(text)
	return CPUSet(set), err
}

// String writes the set in the format that [ParseCPUSet] reads.
func (s CPUSet) String() string {
	return cpu.Set(s).String()
}

// UnmarshalText implements [encoding.TextUnmarshaler] with [ParseCPUSet]. After an error, the set is unchanged.
func (s *CPUSet) UnmarshalText(text []byte) error {
	set, err := ParseCPUSet(string(text))
	if err != nil {
		return err
	}
	*s = set
	return nil
}
