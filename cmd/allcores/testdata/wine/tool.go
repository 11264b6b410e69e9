// Tool stands in for the programs that Windows lacks. Its first argument says what it does.
package main

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"time"
)

func main() {
	if err := run(os.Args[1], os.Args[2:]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(verb string, args []string) error {
	switch verb {
	case "echo":
		fmt.Println(strings.Join(args, "|"))
	case "cat":
		_, err := io.Copy(os.Stdout, os.Stdin)
		return err
	case "env":
		fmt.Println(os.Getenv(args[0]))
	case "flood":
		fmt.Print(strings.Repeat(args[0], 1<<20))
	case "sleep":
		length, err := time.ParseDuration(args[0])
		time.Sleep(length)
		return err
	case "crash":
		const accessViolation = 0xC0000005
		os.Exit(accessViolation)
	case "compile":
		return compile(args[0], args[1:])
	case "beat":
		return beat(args[0])
	case "leave":
		return leave(args[0])
	default:
		return fmt.Errorf("cannot %s", verb)
	}
	return nil
}

// compile writes its source to SOURCE.o with some replacements, and fails unless it has an empty TEMP.
func compile(source string, replacements []string) error {
	if err := os.Mkdir(os.TempDir()+`\used`, 0o777); err != nil {
		return err
	}
	content, err := os.ReadFile(source)
	if err != nil {
		return err
	}
	object := strings.NewReplacer(replacements...).Replace(string(content))
	fmt.Println("wrote", source+".o")
	return os.WriteFile(source+".o", []byte(object), 0o666)
}

// beat keeps changing a file for a minute.
func beat(name string) error {
	for i := range 6000 {
		if err := os.WriteFile(name, []byte(strconv.Itoa(i+1)), 0o666); err != nil {
			return err
		}
		time.Sleep(10 * time.Millisecond)
	}
	return nil
}

// leave exits while a child that beats still holds its output.
func leave(name string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	child := exec.Command(self, "beat", name)
	child.Stdout = os.Stdout
	if err := child.Start(); err != nil {
		return err
	}
	for {
		if _, err := os.Stat(name); err == nil {
			return nil
		}
		time.Sleep(10 * time.Millisecond)
	}
}
