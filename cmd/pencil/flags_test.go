package main

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/alecthomas/kong"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Scripts depend on the commands, flags and arguments in flags.txt, so nothing may leave it.
func TestReleasedFlags(t *testing.T) {
	var present []string
	for _, command := range kong.Must(&commands{}, kong.Vars{"version": ""}).Model.Leaves(false) {
		words := []string{command.Path()}
		for _, flag := range command.Flags {
			words = append(words, "--"+flag.Name)
		}
		slices.Sort(words[1:])
		for _, argument := range command.Positional {
			words = append(words, argument.Summary())
		}
		present = append(present, strings.Join(words, " "))
	}
	released, err := os.ReadFile("testdata/flags.txt")
	require.NoError(t, err)
	assert.ElementsMatch(t, strings.Split(strings.TrimSpace(string(released)), "\n"), present, "add what is new to flags.txt")
}
