package gpu

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/pencilfft/pencil/internal/device/cuda"
	"github.com/pencilfft/pencil/internal/kernel"
)

func TestCodeForEveryLengthWithSmallFactors(t *testing.T) {
	hopper := cuda.Limits{SharedBytes: 227 << 10}
	for n := 2; n <= longestLine+100; n++ {
		rest := n
		for _, p := range []int{2, 3, 5, 7} {
			for rest%p == 0 {
				rest /= p
			}
		}
		c, ok := newLineCode(kernel.Axis{Points: n, Modes: n}, 4<<(n/2%2), n%3 == 0)
		if !assert.Equal(t, rest == 1 && n <= longestLine, ok, n) || !ok {
			continue
		}
		spans, _ := c.stages()
		assert.Equal(t, n, spans[len(spans)-1]*c.radices[len(spans)-1])
		assert.LessOrEqual(t, c.held(), largestRadix, n)
		if n <= 4096 {
			assert.Positive(t, blocks(hopper, c.threads, c.registers(), c.sharedBytes()), "%d points do not fit a block", n)
		}
	}
}
