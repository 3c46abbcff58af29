// Skiff keeps an AWS SAM or CloudFormation stack in step with a working tree,
// and skips the deploy where pushing code is enough.
package main

import (
	"context"
	"os"

	"skiff/internal/cli"
	"skiff/internal/cpu"
	_ "skiff/internal/startup" // tunes the garbage collector
)

func main() {
	cpu.AddSpareThreads()
	os.Exit(cli.Main(context.Background(), os.Args, os.Stdin, os.Stdout, os.Stderr))
}
