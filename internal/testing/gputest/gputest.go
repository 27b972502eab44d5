// Package gputest runs tests of device code on a real card, and on an emulator
// that needs none.
package gputest

import (
	"bytes"
	"os"
	"os/exec"
	"runtime"
	"testing"

	"github.com/pencilfft/pencil/comm"
	"github.com/pencilfft/pencil/internal/communicator"
	"github.com/pencilfft/pencil/internal/device"
	"github.com/pencilfft/pencil/internal/device/cuda"
	"github.com/pencilfft/pencil/internal/testing/ranktest"
)

// Run is ranktest.Run in the subtests "card" and "emulator". The first skips
// without a card, and the second without a C++ compiler, unless CI=true.
func Run(t *testing.T, cfg ranktest.Config, body func(t *ranktest.T, c *comm.Comm)) {
	t.Run("card", func(t *testing.T) {
		NeedCard(t)
		ranktest.Run(t, cfg, body)
	})
	Emulate(t, cfg, body)
}

// Emulate is the second half of Run.
func Emulate(t *testing.T, cfg ranktest.Config, body func(t *ranktest.T, c *comm.Comm)) {
	t.Run("emulator", func(t *testing.T) {
		needEmulator(t)
		if cfg.Backends == 0 { // a second MPI would add time, and reach no other code of ours
			cfg.Backends = ranktest.InProcess | ranktest.OpenMPI
		}
		ranktest.Run(t, cfg, func(t *ranktest.T, c *comm.Comm) {
			device.Substitute((*communicator.Group)(c), emulated)
			body(t, c)
		})
	})
}

// EmulateFailing is ranktest.RunFailing on the emulator.
func EmulateFailing(t *testing.T, cfg ranktest.Config, body func(c *comm.Comm) error, check func(t *testing.T, output string)) {
	t.Run("emulator", func(t *testing.T) {
		needEmulator(t)
		ranktest.RunFailing(t, cfg, func(c *comm.Comm) error {
			device.Substitute((*communicator.Group)(c), emulated)
			return body(c)
		}, check)
	})
}

func needEmulator(t *testing.T) {
	target, err := exec.Command(compiler, "-dumpmachine").Output()
	if err != nil && emulated != nil && os.Getenv("CI") == "true" {
		t.Fatalf("the emulator needs %s: %v", compiler, err)
	}
	// Under qemu, the compiler is the host's.
	if emulated == nil || bytes.HasPrefix(target, []byte("x86_64")) != (runtime.GOARCH == "amd64") || err != nil {
		t.Skipf("the emulator needs Linux, and a %s for %s", compiler, runtime.GOARCH)
	}
}

// compiler builds the emulator's kernels.
const compiler = "g++"

// NeedCard skips a test unless there is a card.
func NeedCard(t *testing.T) {
	t.Helper()
	if _, err := cuda.Count(); err != nil {
		t.Skip("no GPU:", err)
	}
}

// LargeWithoutCard is ranktest.Large unless there is a card, for a test that only the emulator finds long.
func LargeWithoutCard(t *testing.T) {
	t.Helper()
	if _, err := cuda.Count(); err != nil {
		ranktest.Large(t)
	}
}

// Emulated reports whether a rank's card is the emulator.
func Emulated(c *comm.Comm) bool {
	r, err := device.Open((*communicator.Group)(c))
	return err == nil && r.Card == emulated
}

// Everywhere is collective over c, which has 6 ranks. It calls f on 1, 2, 4 and 6
// of them, once as the ranks would choose to reach each other, and once with staging forced.
// The emulator, which is slow, takes fewer of those with -short, and where the ranks are not plain goroutines.
func Everywhere(t *ranktest.T, c *comm.Comm, f func(t *ranktest.T, c *comm.Comm)) {
	r, err := device.Open((*communicator.Group)(c))
	if err != nil {
		t.Errorf("%v", err)
		t.FailNow()
	}
	defer r.SetTransport(device.Auto)
	sizes := [][]int{device.Auto: {1, 2, 4, 6}, device.Staged: {2, 4, 6}}
	if Emulated(c) && (t.Backend() != ranktest.Goroutines || testing.Short()) {
		sizes = [][]int{device.Auto: {2, 6}, device.Staged: {4}}
	}
	for transport, sizes := range sizes {
		r.SetTransport(device.Transport(transport))
		t.Run(r.Transport().String(), func(t *ranktest.T) { t.Sizes(c, sizes, f) })
	}
}
