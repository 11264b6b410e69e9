//go:build !linux || portable

package machine

var errNoQuotas = Unsupported("a CPU quota")

// NewQuotaGroup fails.
func NewQuotaGroup(float64) (*QuotaGroup, error) { return nil, errNoQuotas }

// Enter fails.
func (*QuotaGroup) Enter() error { return errNoQuotas }

// Leave fails.
func (*QuotaGroup) Leave() error { return errNoQuotas }

// IsEmpty returns true.
func (*QuotaGroup) IsEmpty() bool { return true }

// Remove fails.
func (*QuotaGroup) Remove() error { return errNoQuotas }

// CheckDelegated finds no systemd.
func CheckDelegated() error { return nil }

// InheritedProperties finds no limits.
func InheritedProperties() []string { return nil }
