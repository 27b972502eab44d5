package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/pencilfft/pencil/bench"
	"github.com/pencilfft/pencil/internal/testing/ranktest"
)

// versions match what each back end's library calls itself, and no other's.
var versions = map[ranktest.Backend]string{
	ranktest.OpenMPI: `Open MPI v4\.`, ranktest.MPICH: `MPICH 4\.`,
	ranktest.OpenMPI5: `Open MPI v5\.`, ranktest.MPICH5: `MPICH 5\.`, ranktest.MVAPICH: `MVAPICH 4\.`, ranktest.IntelMPI: `Intel\(R\) MPI`,
}

const (
	// selfCheck follows pencil, and fails if a transform is wrong.
	selfCheck = " bench fft --size 12x9x8 --repeats 1 --json"
	// linger ends a rank that never starts MPI. If such ranks exit at once, Open MPI 5.0's launcher sometimes waits for good.
	linger = "; sleep 0.5"
	// sayHost prints a process's rank, its host, and the user that it logged in as.
	sayHost = `sh -c 'echo $PMI_RANK$OMPI_COMM_WORLD_RANK $CLUSTER_USER@$(uname -n)` + linger + `'`
)

// A site runs shell scripts in which $pencil is the command and $launcher an mpirun.
type site struct {
	pencil string
	cfg    ranktest.Config
}

func (s site) with(t *testing.T, cfg ranktest.Config) site {
	dir := t.TempDir()
	cfg.Timeout = time.Minute
	cfg.Env = []string{"pencil=" + s.pencil, "launcher=" + ranktest.Launcher(t, cfg.Backends), "dir=" + dir, "XDG_CACHE_HOME=" + dir}
	return site{s.pencil, cfg}
}

// run takes the start of a command, such as scripts/cluster.
func (s site) run(t *testing.T, start []string, script string, args ...string) ranktest.Result {
	return ranktest.Exec(t, s.cfg, slices.Concat(start, []string{"bash", "-ec", `cd "$(mktemp -dp "$dir")"; ` + script, "bash"}, args)...)
}

func (s site) onNodes(t *testing.T, script string, args ...string) ranktest.Result {
	return s.run(t, ranktest.ClusterCommand(t, ranktest.Config{Nodes: 3}, "--names", "n09,w.1.invalid,w.2.invalid"), script, args...)
}

// checkJobs expects so many runs of selfCheck, on the site's MPI.
func (s site) checkJobs(t *testing.T, result ranktest.Result, jobs, ranks, nodes int) {
	t.Helper()
	require.Zero(t, result.Status, result.Output())
	var lines string
	for line := range strings.Lines(result.Stdout) {
		if strings.HasPrefix(line, "{") {
			lines += line
		}
	}
	results := decodeLines[bench.Result](t, lines)
	require.Len(t, results, jobs, result.Output())
	for _, r := range results {
		assert.Regexp(t, "^"+versions[s.cfg.Backends], r.Backend)
		assert.Equal(t, [2]int{ranks, nodes}, [2]int{r.Ranks, r.Nodes})
	}
}

// checkHosts expects sayHost to have run on the hosts, in the order of its ranks.
func checkHosts(t *testing.T, result ranktest.Result, hosts string) {
	t.Helper()
	var want []string
	for rank, host := range strings.Fields(hosts) {
		if !strings.Contains(host, "@") {
			host = "@" + host
		}
		want = append(want, fmt.Sprintln(rank, host))
	}
	assert.Zero(t, result.Status, result.Output())
	assert.Equal(t, want, slices.Sorted(strings.Lines(result.Stdout)), result.Stderr)
}

func TestLaunchers(t *testing.T) {
	if testing.Short() {
		t.Skip("-short launches no MPI")
	}
	all := site{pencil: ranktest.Build(t, ".")}
	const openMPIs = ranktest.OpenMPI | ranktest.OpenMPI5
	for _, test := range []struct {
		name     string
		backends ranktest.Backend // zero for all six
		check    func(site, *testing.T)
	}{
		{"library", 0, site.checkLibrary},
		{"placement", 0, site.checkPlacement},
		{"missing-program", 0, site.checkMissingProgram},
		{"open-mpi-settings", openMPIs, site.checkOpenMPISettings},
		{"intel-script", ranktest.IntelMPI, site.checkIntelScript},
		{"interrupt", ranktest.MPICH, site.checkInterrupt},
		{"slurm", 0, site.checkSlurm},
		{"slurm-steps", ranktest.OpenMPI | ranktest.MPICH, site.checkSlurmSteps},
	} {
		t.Run(test.name, func(t *testing.T) {
			ranktest.EachMPI(t, ranktest.Config{Backends: test.backends}, func(t *testing.T, cfg ranktest.Config) {
				t.Parallel()
				test.check(all.with(t, cfg), t)
			})
		})
	}
}

func (s site) checkLibrary(t *testing.T) {
	const wrapper = `sh -c '"$@"; exit $?' sh `
	s.checkJobs(t, s.run(t, nil, `"$launcher" -n 2 "$pencil"`+selfCheck), 1, 2, 1)

	launched := s.run(t, nil, `"$launcher" -n 2 `+wrapper+`"$pencil" info`)
	assert.Regexp(t, `back end +MPI, because \w+_SIZE is set\n.*\nMPI +`+versions[s.cfg.Backends]+`.*\nlibrary +\S*libmpi\S+, because .*\nranks +2\n`,
		launched.Stdout, launched.Stderr)
	alone := s.run(t, nil, `PENCIL_LAUNCHER=$launcher "$pencil" info`)
	assert.Regexp(t, `back end +goroutines, because no launcher.*\n.*whose ranks would run on `+versions[s.cfg.Backends], alone.Stdout, alone.Stderr)

	// The names would be one to Open MPI, and the variable would make each process a job of its own.
	s.checkJobs(t, s.onNodes(t, `printf 'w.2.invalid\nann@w.1.invalid:2' >hosts
PENCIL_BACKEND=goroutines "$pencil" run --launcher "$launcher" --hostfile hosts --proxies 1 `+wrapper+`"$pencil"`+selfCheck+` --method offload`), 1, 3, 2)
}

func (s site) checkPlacement(t *testing.T) {
	const uneven = "w.2.invalid w.1.invalid w.1.invalid w.1.invalid"
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("\r\nw.2.invalid\r\n\r\nw.1.invalid:3\r\n\r\n")
	require.NoError(t, err)
	const file = "--hostfile hosts"
	for _, test := range []struct{ name, text, variables, flags, want string }{
		{"counts", "w.2.invalid:1\nw.1.invalid slots=3\n", "", file, uneven},
		{"saved-on-windows", utf16, "", file, uneven},
		{"one-host", "n09:2\r", "", file, "n09 n09"},
		{"max-slots", "w.2.invalid max_slots=1\nw.1.invalid slots=1 max_slots=3\n", "", file + " --np 4", uneven},
		{"ranges", "n[09]\nw.[2,1].invalid\n", "", file + " --np 4", "n09 n09 w.2.invalid w.1.invalid"},
		{"users", "ann@10.77.0.3\nbob@w.1.invalid:2\nn09\n", "", file, "ann@w.2.invalid bob@w.1.invalid bob@w.1.invalid n09"},
		{"pbs", "w.2.invalid\nw.1.invalid\nw.1.invalid\nw.1.invalid\n", "PBS_NODEFILE=$PWD/hosts", "", uneven},
		{"lsf", "", "LSB_MCPU_HOSTS='w.2.invalid 1 w.1.invalid 3 '", "", uneven},
		{"grid-engine", "w.2.invalid 1 all.q@w.2.invalid UNDEFINED\nw.1.invalid 3 all.q@w.1.invalid 0,0:0,1\n", "PE_HOSTFILE=$PWD/hosts", "", uneven},
	} {
		t.Run(test.name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "hosts")
			require.NoError(t, os.WriteFile(path, []byte(test.text), 0o600))
			checkHosts(t, s.onNodes(t, `cp "$1" hosts; `+test.variables+` "$pencil" run --launcher "$launcher" `+test.flags+" "+sayHost, path), test.want)
		})
	}
}

func (s site) checkMissingProgram(t *testing.T) {
	result := s.onNodes(t, `"$CLUSTER_SSH" n09 "ln -s '$pencil' /dev/shm/program"; echo n09,w.1.invalid >hosts
"$pencil" run --launcher "$launcher" --hostfile hosts /dev/shm/program info`)
	assert.NotZero(t, result.Status)
	assert.Contains(t, result.Output(), "/dev/shm/program")
}

func (s site) checkOpenMPISettings(t *testing.T) {
	const run = `echo 'w.[1-2].invalid' >hosts; PENCIL_A='a; b' "$pencil" run --launcher "$launcher" --hostfile hosts `
	twice := func(result ranktest.Result, line string) {
		t.Helper()
		assert.Equal(t, line+"\n"+line+"\n", result.Stdout, result.Stderr)
		assert.NotContains(t, result.Stderr, "variable file")
	}
	twice(s.onNodes(t, `export OMPI_MCA_mca_base_env_list=B=b; `+run+`sh -c 'echo "$PENCIL_A $*"`+linger+`' sh --tune --size '$B'`), "a; b --tune --size $B")
	twice(s.onNodes(t, run+`--launcher-arg={-x,B=b,--bind-to,none} sh -c 'echo $B`+linger+`'`), "b")
	checkHosts(t, s.onNodes(t, run+`--launcher-arg={--mca,orte_keep_fqdn_hostnames,1} `+sayHost), "w.1.invalid w.2.invalid")

	tuned := s.run(t, nil, `"$launcher" -n 1 "$pencil" bench transpose --autotune --size 8 --repeats 1 --json`)
	s.checkJobs(t, tuned, 1, 1, 1)
	assert.NotContains(t, tuned.Stderr, "variable file")
}

// checkIntelScript calls Intel's mpirun by its path, while PATH has another MPI's Hydra.
func (s site) checkIntelScript(t *testing.T) {
	ranktest.Launcher(t, ranktest.MPICH)
	s.checkJobs(t, s.run(t, nil, `"$pencil" run --launcher "${launcher%/*}/mpirun" --np 2 "$pencil"`+selfCheck), 1, 2, 1)
	direct := s.run(t, nil, `"${launcher%/*}/mpirun" -n 2 "$pencil"`+selfCheck)
	assert.NotZero(t, direct.Status)
	assert.Contains(t, direct.Stderr, "put Intel's bin folder first in PATH")
}

// checkInterrupt signals pencil run as a scheduler would. Hydra's own status is then often 0.
func (s site) checkInterrupt(t *testing.T) {
	result := s.onNodes(t, `for signal in INT TERM INT TERM; do
	rm -f started
	env --default-signal "$pencil" run --launcher "$launcher" --np 2 sh -c 'echo >>started; exec sleep 600' >&2 &
	until [[ -e started && $(wc -l <started) == 2 ]]; do sleep 0.05; done
	kill -$signal $!
	wait $! || echo failed
done`)
	assert.Equal(t, strings.Repeat("failed\n", 4), result.Stdout, result.Stderr)
}
