package main

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pencilfft/pencil/transpose"
)

func checkStress(t *testing.T, pencil command) {
	var r stressResult
	require.NoError(t, json.Unmarshal([]byte(pencil.output(t, "stress --cases 12 --seed 7 --max-size 16 --ranks 5 --proxies 1 --json")), &r))
	assert.Equal(t, 12, r.Cases)
	assert.Equal(t, 5, r.Ranks)
	assert.Contains(t, r.Methods, transpose.Offload)
}

func checkStressFailure(t *testing.T, pencil command) {
	failure := pencil.run(t, "stress --seed 7 --ranks 4 --nodes 2 --max-size 9 --methods auto,offload")
	require.NotZero(t, failure.Status)
	assert.Contains(t, failure.Stderr, "needs proxies")
	_, advice, _ := strings.Cut(failure.Stderr, "The case with seed ")
	_, repeat, found := strings.Cut(advice, "\tpencil ")
	require.True(t, found, failure.Stderr)
	assert.Contains(t, pencil.run(t, repeat).Stderr, advice, "the command meets the same failure")

	assert.Contains(t, pencil.run(t, "stress --timeout 1ns").Stderr, "has not ended after 1ns")
	assert.Contains(t, pencil.output(t, "stress --duration 1ms"), "passed")
}
