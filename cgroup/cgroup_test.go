//go:build unix

package cgroup

import (
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// files maps the names of files to their text.
type files map[string]string

// write puts the files into a new directory and returns it. Each ROOT in their text becomes that directory.
func (f files) write(t *testing.T) string {
	root := t.TempDir()
	for name, text := range f {
		name = filepath.Join(root, name)
		if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, []byte(strings.ReplaceAll(text, "ROOT", root)), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return root
}

const (
	v2Mount  = "30 23 0:26 / ROOT/v2 rw shared:4 - cgroup2 cgroup2 rw\n"
	v1Mounts = "31 23 0:27 / ROOT/set rw - cgroup cgroup rw,cpuset\n" +
		"32 23 0:28 / ROOT/v1 rw - cgroup cgroup rw,cpu,cpuacct\n"
)

func TestTightestQuota(t *testing.T) {
	tests := map[string]struct {
		files files
		quota float64
		setBy string
	}{
		"v2": {
			files: files{"cgroup": "0::/a\n", "mountinfo": v2Mount, "v2/a/cpu.max": "150000 100000\n"},
			quota: 1.5,
			setBy: "/v2/a",
		},
		"a tighter ancestor, past a group without cpu.max": {
			files: files{
				"cgroup":           "0::/a/b/c\n",
				"mountinfo":        v2Mount,
				"v2/a/b/c/cpu.max": "200000 100000\n",
				"v2/a/cpu.max":     "5000 10000\n",
			},
			quota: 0.5,
			setBy: "/v2/a",
		},
		"v1 wins on a hybrid, and cpuset is not cpu": {
			files: files{
				"cgroup":                   "0::/a\n5:cpuset:/s\n4:cpu,cpuacct:/a:b\n",
				"mountinfo":                v2Mount + v1Mounts,
				"v2/a/cpu.max":             "100000 100000\n",
				"v1/a:b/cpu.cfs_quota_us":  "300000\n",
				"v1/a:b/cpu.cfs_period_us": "100000\n",
				"v1/cpu.cfs_quota_us":      "-1\n",
				"v1/cpu.cfs_period_us":     "100000\n",
			},
			quota: 3,
			setBy: "/v1/a:b",
		},
		"a mount with a root and escapes": {
			files: files{
				"cgroup": "0::/my box/job\n",
				"mountinfo": "29 23 0:26 /my ROOT/other rw - cgroup2 none rw\n" +
					`30 23 0:26 /my\040box ROOT/a\040b rw - cgroup2 none rw`,
				"a b/job/cpu.max": "200000 100000\n",
			},
			quota: 2,
			setBy: "/a b/job",
		},
		"outside the namespace": {
			files: files{"cgroup": "0::/../a\n", "mountinfo": v2Mount, "a/cpu.max": "100000 100000\n"},
		},
		"no limit":           {files: files{"cgroup": "0::/a\n", "mountinfo": v2Mount, "v2/a/cpu.max": "max 100000\n"}},
		"a zero period":      {files: files{"cgroup": "0::/\n", "mountinfo": v2Mount, "v2/cpu.max": "5 0\n"}},
		"an unreadable file": {files: files{"cgroup": "0::/\n", "mountinfo": v2Mount, "v2/cpu.max/x": ""}},
		"no files":           {},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			root := test.files.write(t)
			group, _ := find(root, "cpu")
			quota, setBy := group.TightestQuota()
			dir := strings.TrimPrefix(setBy.Dir(), root)
			if quota != test.quota || dir != test.setBy {
				t.Errorf("got %v from %q, want %v from %q", quota, dir, test.quota, test.setBy)
			}
		})
	}
}

func TestLineageEndsAtTheMount(t *testing.T) {
	var dirs []string
	for group := range (Group{Mount: "/m", Path: "/a/b"}).Lineage() {
		dirs = append(dirs, group.Dir())
	}
	want := []string{"/m/a/b", "/m/a", "/m"}
	if !slices.Equal(dirs, want) {
		t.Errorf("got %q, want %q", dirs, want)
	}
}

func TestTheZeroGroupHasNothing(t *testing.T) {
	var zero Group
	quota, setBy := zero.TightestQuota()
	if zero.Dir() != "" || zero.Quota() != 0 || quota != 0 || setBy != zero {
		t.Errorf("got the directory %q, and the quotas %v and %v from %v", zero.Dir(), zero.Quota(), quota, setBy)
	}
}

func TestOwnIsADirectoryOrTheZeroGroup(t *testing.T) {
	group, ok := Own("cpu")
	if !ok {
		if group != (Group{}) {
			t.Errorf("got %+v without a group", group)
		}
		return
	}
	if _, err := os.Stat(group.Dir()); err != nil {
		t.Error(err)
	}
}

func FuzzCgroupFiles(f *testing.F) {
	f.Add("4:cpu:/a\n0::/b\n", v1Mounts+v2Mount, "50000 100000")
	f.Fuzz(func(t *testing.T, memberships, mounts, limit string) {
		member, _ := parseMembership(memberships, "cpu")
		group, ok := locate(member, mounts)
		if ok && (group.Path[0] != '/' || strings.Contains(group.Path+"/", "/../")) {
			t.Errorf("the path %q leaves its mount", group.Path)
		}
		quota := parseQuota(limit)
		if quota < 0 || math.IsNaN(quota) || math.IsInf(quota, 0) {
			t.Errorf("%q gives a quota of %v", limit, quota)
		}
	})
}
