package team_test

import (
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/pencilfft/pencil/internal/team"
)

func drain(parts team.Parts, worker int) (taken []int) {
	for part := parts.Next(worker); part >= 0; part = parts.Next(worker) {
		taken = append(taken, part)
	}
	return taken
}

func TestAWorkerTakesItsOwnPartsAndThenTheOthers(t *testing.T) {
	parts := team.NewParts(3)
	parts.Reset(7)
	assert.Equal(t, 0, parts.Next(0))
	assert.Equal(t, []int{3, 4, 5, 6, 1, 2}, drain(parts, 1))
	assert.Empty(t, drain(parts, 2))
}

func TestEveryPartIsTakenOnce(t *testing.T) {
	parts := team.NewParts(4)
	for _, n := range []int{1000, 0, 3, 41} {
		parts.Reset(n)
		taken := make([][]int, len(parts))
		var workers sync.WaitGroup
		for worker := range taken {
			workers.Go(func() { taken[worker] = drain(parts, worker) })
		}
		workers.Wait()
		all := slices.Sorted(slices.Values(slices.Concat(taken...)))
		assert.Len(t, all, n)
		for i, part := range all {
			assert.Equal(t, i, part)
		}
	}
}
