package pencil_test

import (
	"encoding"
	"fmt"
	"time"

	"github.com/pencilfft/pencil/compact"
	"github.com/pencilfft/pencil/transpose"
)

// scripts/api cannot see into the public types that are aliases of internal ones.
// These declarations stop compiling if one of them loses something; only add to them.

type word interface {
	fmt.Stringer
	encoding.TextMarshaler
}

var (
	_ = []word{transpose.Method(0), compact.Boundary(0)}
	_ = []encoding.TextUnmarshaler{new(transpose.Method), new(compact.Boundary)}

	_ fmt.Stringer = transpose.Options{Method: transpose.Auto, Chunks: int(0), EqualBlocks: true, NoBackground: true}
	_              = transpose.Counters{
		Exchanges: int64(0), Messages: int64(0), Bytes: int64(0), Pack: time.Second, Wire: time.Second, Unpack: time.Second,
	}
	_ interface {
		Wait() error
		Test() (bool, error)
	} = transpose.Request{}

	// All three can be compared.
	_ map[transpose.Options]map[transpose.Counters]map[transpose.Request]bool
)
