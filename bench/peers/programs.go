package main

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
)

//go:embed fftw/driver.c
var driverSource []byte

// programs are the two sides, built in dir.
type programs struct {
	*settings
	dir, wisdomDir string
}

// A timing is the part of a run's JSON line that both sides print.
type timing struct {
	Median float64 `json:"median_ms"`
	Floor  float64 `json:"floor_ms"` // ours alone
	Plan   string  `json:"plan"`
}

func build(s *settings, dir string) (programs, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return programs{}, err
	}
	p := programs{s, dir, filepath.Join(cache, "pencil")}
	if err := os.MkdirAll(p.wisdomDir, 0o755); err != nil {
		return p, err
	}
	for _, precision := range s.Precisions {
		if err := p.buildDriver(precision); err != nil {
			return p, err
		}
	}
	goBuild := exec.Command("go", "build", "-o", p.pencil(), "github.com/pencilfft/pencil/cmd/pencil")
	goBuild.Env = append(os.Environ(), "CGO_ENABLED=0")
	_, err = output(goBuild)
	return p, err
}

func (p programs) pencil() string { return filepath.Join(p.dir, "pencil") }

func (p programs) driver(precision int) string {
	return filepath.Join(p.dir, fmt.Sprint("fftw", precision))
}

func (p programs) buildDriver(precision int) error {
	args := []string{"-O2", "-o", p.driver(precision), "-x", "c", "-"}
	library := "-lfftw3"
	if precision == 32 {
		args, library = append(args, "-DSINGLE"), "-lfftw3f"
	}
	compile := exec.Command(p.CC, append(args, library+"_threads", library, "-lm", "-pthread")...)
	needs := "gcc and libfftw3-dev"
	if p.MPI {
		compile = exec.Command(p.MPICC, append(args, "-DWITH_MPI", library+"_mpi", library, "-lm")...)
		needs = "gcc, libfftw3-mpi-dev and libopenmpi-dev"
	}
	if p.MKL != "" { // it has FFTW's interface, so the same driver serves
		libraries := filepath.Join(p.MKL, "lib")
		compile = exec.Command(p.CC, append(args, "-I", filepath.Join(p.MKL, "include", "fftw"), "-L", libraries,
			"-Xlinker", "-rpath", "-Xlinker", libraries, "-lmkl_rt", "-lm")...)
		needs = "gcc, and conda-forge's mkl-devel in " + p.MKL
	}
	compile.Stdin = bytes.NewReader(driverSource)
	if _, err := output(compile); err != nil {
		return fmt.Errorf("cannot build %s's driver, which on Debian needs %s: %w", p.peer(), needs, err)
	}
	return nil
}

// round runs each side once.
func (p programs) round(of problem) (peer, pencil timing, err error) {
	text := strconv.Itoa
	wisdom := filepath.Join(p.wisdomDir, fmt.Sprintf("fftw-%dbit-%d-mpi-%t.wisdom", of.precision, p.Ranks, p.MPI))
	peer, err = p.run(p.driver(of.precision), text(of.size[0]), text(of.size[1]), text(of.size[2]),
		of.kind, text(p.Ranks), text(p.Repeats), wisdom)
	ranks, threads := 1, p.Ranks
	if p.MPI {
		ranks, threads = threads, ranks
	}
	if err == nil {
		pencil, err = p.run(append([]string{
			p.pencil(), "bench", "fft", "--json", "--size", of.size.String(), "--kind", of.kind,
			"--precision", text(of.precision), "--ranks", text(ranks), "--threads", text(threads), "--repeats", text(p.Repeats),
		}, p.Ours...)...)
	}
	return peer, pencil, err
}

func (p programs) run(command ...string) (t timing, err error) {
	if p.MPI {
		command = slices.Concat(p.Launcher, []string{"-n", strconv.Itoa(p.Ranks)}, command)
	}
	line, err := output(exec.Command(command[0], command[1:]...))
	if err == nil {
		err = json.Unmarshal(line, &t)
	}
	return t, err
}

// output returns what a command prints. Its error has the command's own complaint.
func output(command *exec.Cmd) ([]byte, error) {
	var complaint bytes.Buffer
	command.Stderr = &complaint
	out, err := command.Output()
	if err != nil {
		return nil, fmt.Errorf("%v: %w\n%s", command, err, &complaint)
	}
	return out, nil
}
