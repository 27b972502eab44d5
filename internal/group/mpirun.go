package group

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"time"

	"github.com/pencilfft/pencil/internal/mpi"
)

// A Role is what a process has come to do in an MPI job.
type Role int64

// The roles.
const (
	Plain Role = iota // computes, and expects all others to
	Host              // computes, and accepts proxies
	Proxy             // serves hosts
)

// Role returns the role that a rank gave to RunAs.
func (g *Group) Role(rank int) Role { return g.self.job.roles[g.world[rank]] }

// headStart is how long the other processes of a failed job hold back, so that
// the launcher does not kill the one that reports before it has.
const headStart = time.Second

// elsewhere marks err as reported by another process.
type elsewhere struct{ error }

func (e elsewhere) Unwrap() []error { return []error{e.error, ErrElsewhere} }

func leaveToAnother(err error) error {
	time.Sleep(headStart)
	return elsewhere{err}
}

func runLaunched(l mpi.Launcher, role Role, body func(*Group) error) error {
	world, err := mpi.Init(l)
	if err != nil {
		err = fmt.Errorf("comm: %w", err)
		// Without MPI the processes cannot confer, and nodes may differ.
		if !l.FirstOnNode {
			return leaveToAnother(err)
		}
		return err
	}
	return runMPI(world, role, true, body)
}

// RunOn calls body as this process's rank of a communicator, given by its C
// handle, of an MPI that the program has started and will finalise.
func RunOn(handle uintptr, body func(*Group) error) error {
	c, err := mpi.Adopt(handle)
	if err != nil {
		return fmt.Errorf("comm: %w", err)
	}
	return runMPI(c, Plain, false, body)
}

func runMPI(c mpi.Comm, role Role, finalize bool, body func(*Group) error) error {
	g, control, err := join(c, role)
	if err != nil {
		return err
	}
	j := g.self.job
	if slices.Contains(j.roles, Proxy) && slices.Contains(j.roles, Plain) {
		body = func(*Group) error {
			return errors.New("comm: this job has `pencil proxy` processes, but the program calls comm.Run; call offload.Run instead, or start it without --proxies and --dpufile")
		}
	}
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		defer g.self.exit()
		g.self.run(g, body)
	}()
	end := supervise(g.self, control, ended)

	if end.tidy {
		j.departures.Store(0) // every rank is back for this
		err = g.self.freeResources(func(*Resource) bool { return true })
		g.Close()
		fragile := finalize && g.Nodes() > 1 && mpi.FinalizeCanHang()
		if fragile {
			err = errors.Join(err, control.greetAll())
		}
		err = errors.Join(err, control.Barrier())
		control.Close()
		j.over.Store(true)
		if finalize {
			err = errors.Join(err, mpi.Finalize(fragile))
		}
	}
	if finalize && (end.tidy || end.announced) {
		mpi.AllowExit()
	}
	switch f := j.failure.Load(); {
	case f == nil:
		return err
	case end.reports:
		return f.cause
	default:
		return leaveToAnother(f.cause)
	}
}

// greetAll exchanges a byte with every rank, so that MPI has connected each pair.
func (g *Group) greetAll() error {
	in, out := make([]byte, g.Size()), []byte{0}
	return g.Exchange(func(rank int) []byte { return in[rank:][:1] }, func(int) []byte { return out })
}

// join makes the groups of a new job: one for its body, and one for its
// supervisors, which belongs to a job of its own and so outlives a failure.
func join(c mpi.Comm, role Role) (g, control *Group, err error) {
	rank, size := c.Place()
	calm := newJob(size)
	calm.crowded = true // a guess that only makes waits less eager
	control = newMember(calm, rank).everyone(&mpiLink{})
	l, err := newMPILink(control, c, false)
	if err != nil {
		return nil, nil, err
	}
	control.link = l
	comm := l.(*mpiLink).comms[direct]

	j := newJob(size)
	j.backend, j.cudaAware = mpi.Current().Version, mpi.CUDAAware()
	j.lag = departureLag
	j.poke = func() {
		began := time.Now()
		_, _, _ = comm.Probe(0, MaxTag) // finding nothing makes MPI move its messages
		j.noteWork(began)
	}
	if err := j.surveyCores(comm, rank); err != nil {
		return nil, nil, err
	}
	leader, err := j.surveyNode(comm, rank)
	if err != nil {
		return nil, nil, err
	}
	records := make([][2]int64, size)
	if err := control.Allgather(Bytes(records), Bytes([]int64{leader, int64(role)})); err != nil {
		return nil, nil, err
	}
	for r, record := range records {
		j.node[r], j.roles[r] = int(record[0]), Role(record[1])
	}
	if l, err = newMPILink(control, comm, false); err != nil {
		return nil, nil, err
	}
	return newMember(j, rank).everyone(l), control, nil
}

// surveyNode returns the job rank of the node's first process.
func (j *job) surveyNode(c mpi.Comm, jobRank int) (int64, error) {
	local, err := c.SplitByNode()
	if err != nil {
		return 0, err
	}
	defer local.Free() //nolint:errcheck // at worst it lasts until MPI ends
	leader := []int64{int64(jobRank), int64(os.Getpid())}
	err = surveyors(local).Bcast(Bytes(leader), 0)
	j.firstPID = int(leader[1])
	return leader[0], err
}

// surveyCores works out this process's share of its machine's cores. A machine
// may hold several of what MPI takes for nodes, in containers or namespaces.
func (j *job) surveyCores(c mpi.Comm, jobRank int) error {
	own := seat{machineID(), affinity()}
	local, err := c.Split(int(own.machine>>33), jobRank)
	if err != nil {
		return err
	}
	defer local.Free() //nolint:errcheck // at worst it lasts until MPI ends
	machine := surveyors(local)
	all := make([]seat, machine.Size())
	if err := machine.Allgather(Bytes(all), Bytes([]seat{own})); err != nil {
		return err
	}
	cores, rivals := own.cores.count(), max(1, own.rivals(all))
	j.cores, j.crowded = max(1, min(cores/rivals, runtime.GOMAXPROCS(0))), rivals > cores
	return nil
}

// surveyors returns a group for use before the job has one.
func surveyors(c mpi.Comm) *Group {
	rank, size := c.Place()
	calm := newJob(size)
	calm.crowded = true
	return newMember(calm, rank).everyone(&mpiLink{[2]mpi.Comm{c, c}})
}
