package memory

import (
	"math"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestArraysAreAlignedAndZero(t *testing.T) {
	for _, n := range []int{0, 1, 3, 100, 1 << 20} {
		values, err := Make[complex128](n)
		require.NoError(t, err)
		assert.Len(t, values, n)
		assert.Equal(t, n, cap(values))
		assert.Zero(t, uintptr(unsafe.Pointer(unsafe.SliceData(values)))%Alignment)
		assert.Equal(t, make([]complex128, n), values)
	}
}

func TestImpossibleSizesAreRefused(t *testing.T) {
	_, err := Make[float64](1 << 47)
	require.ErrorContains(t, err, "1.0 PiB needed")
	var shortage *ShortageError
	_, err = Make[complex128](math.MaxInt / 4)
	require.ErrorAs(t, err, &shortage)
	require.ErrorAs(t, CheckNode(1<<50, 2), &shortage)
	_, err = Bytes(-1)
	require.Error(t, err)
}
