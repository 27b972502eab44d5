package exchange

import (
	"time"

	"github.com/pencilfft/pencil/internal/array"
)

// trialRounds is how often a rank tries the stores that it has found slower.
const trialRounds = 12

// ringStores chooses by the clock how a rank writes to its rings. Cached stores are faster if the reader shares
// a cache with the writer, and streaming ones if it does not. Ranks may move, and a virtual machine hides where they are.
type ringStores struct {
	streams bool
	// The copying times of the last two rounds with each kind of stores, cached first. The
	// better one counts, so that a round that was interrupted changes nothing.
	times [2][2]time.Duration
}

func (r *ringStores) current() array.Stores {
	if r.streams {
		return array.Streaming
	}
	return array.Cached
}

// after takes the time that a round spent copying, and chooses for the next. Times start at zero, so each kind gets two rounds at first.
func (r *ringStores) after(round uint64, took time.Duration) {
	times := &r.times[0]
	if r.streams {
		times = &r.times[1]
	}
	times[0], times[1] = times[1], took
	faster := min(r.times[1][0], r.times[1][1]) < min(r.times[0][0], r.times[0][1])
	r.streams = faster != (round%trialRounds == 0)
}
