package exchange

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/pencilfft/pencil/internal/array"
)

// The ranks move twice, and every seventh round is interrupted.
func TestRingStoresFollowTheFasterKind(t *testing.T) {
	var stores ringStores
	round := uint64(0)
	for _, costs := range [][2]time.Duration{{9, 12}, {18, 11}, {9, 13}} {
		slower := 0
		for n := range 5 * trialRounds {
			round++
			took := costs[stores.current()-array.Cached]
			if n >= 2*trialRounds && took == max(costs[0], costs[1]) {
				slower++
			}
			if round%7 == 0 {
				took *= 5
			}
			stores.after(round, took)
		}
		assert.Equal(t, 3, slower, "only the trials, with costs %v", costs)
	}
}
