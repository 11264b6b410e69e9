version: "2"
linters:
  default: standard
  enable: [copyloopvar, errorlint, gocritic, intrange, misspell, modernize, nilerr, nolintlint, revive, unconvert, unparam, usetesting, wastedassign]
  settings:
    errcheck:
      # A deferred Close is of something that was only read. Writers check theirs.
      exclude-functions: ["(*os.File).Close", "(*os.Root).Close", "(io.Closer).Close", "(io.ReadCloser).Close", "(net.Listener).Close", "golang.org/x/sys/unix.Close"]
    errorlint:
      comparison: false # a reader's end is io.EOF itself, and a wrapped one means a cut
    modernize:
      disable: [stringsbuilder] # a word has a few pieces, and joining them needs no copy when it has one
    nolintlint:
      require-explanation: true
      allow-unused: true # some are for other systems
    usetesting:
      os-mkdir-temp: false # t.TempDir is closed to the other users that tests become
  exclusions:
    rules:
      - {path: ^example, text: unused-parameter} # a reader should see what the callback gets
      - {path: ^benchmarks/, text: "SA4017|is always nil"} # the work is only there to take time
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
