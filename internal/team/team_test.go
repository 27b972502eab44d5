package team

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
)

type jobFunc func(worker, workers int)

func (f jobFunc) Work(worker, workers int) { f(worker, workers) }

// tally counts how often each of its items is worked on.
type tally [11]int

func (c *tally) Work(worker, workers int) {
	lo, hi := Share(len(c), worker, workers)
	for i := lo; i < hi; i++ {
		c[i]++
	}
}

func TestEachItemIsDoneOncePerRun(t *testing.T) {
	for _, team := range []*Team{nil, New(0), New(1), New(3), New(16)} {
		var counts tally
		assert.Zero(t, testing.AllocsPerRun(19, func() { team.Run(&counts) }))
		team.Close()
		team.Run(&counts)
		for _, count := range counts {
			assert.Equal(t, 21, count, "%d threads", team.Threads())
		}
	}
}

func TestNestedJobRunsAlone(t *testing.T) {
	team := New(3)
	defer team.Close()
	var inner [3]int
	team.Run(jobFunc(func(outer, _ int) {
		team.Run(jobFunc(func(_, workers int) { inner[outer] += workers }))
	}))
	assert.Equal(t, [3]int{1, 1, 1}, inner)
}

func TestPanicReachesTheCaller(t *testing.T) {
	team := New(3)
	defer team.Close()
	for guilty := range 3 {
		var cause string
		func() {
			defer func() { cause = fmt.Sprint(recover()) }()
			team.Run(jobFunc(func(worker, _ int) {
				if worker == guilty {
					panic("broken job")
				}
			}))
		}()
		assert.Contains(t, cause, "broken job")
	}
}
