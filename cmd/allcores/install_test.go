//go:build linux

package main

import (
	"runtime"
	"strings"
	"testing"

	"github.com/allcores/allcores/cmd/allcores/internal/testenv"
)

const module = "github.com/allcores/allcores"

const importer = `package main

import (
	"context"
	"fmt"

	"` + module + `"
)

func main() {
	fmt.Println(allcores.Map(context.Background(), []int{1, 2}, func(_ context.Context, n int) (int, error) { return n * 7, nil }))
}
`

// TestInstall publishes the checkout as a tagged repository, and takes it from there in each way that users do.
func TestInstall(t *testing.T) {
	t.Parallel()
	testenv.Tools(t, "git", "bash", "tar", "gzip", "shasum")
	d := newDesk(t)
	setting := func(name string) string {
		return strings.TrimSpace(d.command("go", "env", name).exits(0).stdout.String())
	}
	// The made-up version must stay out of the user's module cache, which serves the dependencies.
	d.env = append(d.env, "GOPROXY=file://"+setting("GOMODCACHE")+"/cache/download,"+setting("GOPROXY"),
		"GOMODCACHE="+d.path("modules"), "GOFLAGS=-modcacherw -trimpath", "GOPRIVATE="+module, "GOSUMDB=off", "GOBIN="+d.path("bin"), "CGO_ENABLED=0",
		"GIT_CONFIG_GLOBAL="+d.path("gitconfig"))
	d.write("gitconfig", "[user]\nname = test\nemail = test@example.invalid\n[url \"file://"+d.path("repo")+"\"]\ninsteadOf = https://"+module+"\n")
	d.sh(`mkdir repo; tar -C "$1" --exclude .git -cf - . | tar -C repo --no-same-owner -xf -
		cd repo; git init -q; git add .; git commit -qm release; git tag v0.9.9
		bash .ci/pin-library; git commit -qam pin; git tag cmd/allcores/v0.9.9`, sourceRoot).exits(0)
	const mainJob = `"$1" --version; "$1" lab primes --runs 1`

	d.command("go", "install", module+"/cmd/allcores@v0.9.9").exits(0)
	d.sh(mainJob, d.path("bin/allcores")).exits(0).says(`^allcores v0\.9\.9$`, `^primes: Do more workers`, `^\d+ samples of`)

	name := "allcores_v0.9.9_linux_" + runtime.GOARCH
	d.sh(`bash repo/.ci/release dist linux/"$1"; cd dist; shasum -c SHA256SUMS; tar -xf *.tar.gz`, runtime.GOARCH).exits(0)
	d.sh(mainJob, d.path("dist/"+name+"/allcores")).exits(0).says(`^allcores v0\.9\.9$`, `^primes: Do more workers`, `^\d+ samples of`)

	d.sh(`cd dist/$1; grep -q jobserver man/man1/allcores-run.1; bash -c '. completions/allcores.bash; complete -p allcores'
		test -s completions/allcores.zsh -a -s completions/allcores.fish`, name).exits(0)

	d.write("user/main.go", importer)
	d.sh(`cd user; go mod init user; go get "$1"@v0.9.9; go run .; go list -m -f '{{.Path}}' all | LC_ALL=C sort`, module).
		exits(0).prints("[7 14] <nil>\n" + module + "\ngolang.org/x/sys\nuser\n")
}
