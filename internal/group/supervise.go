package group

import (
	"encoding/json"
	"errors"
	"slices"
	"time"
)

const (
	// watchPeriod is how often a supervisor looks for news while its rank works.
	watchPeriod = 50 * time.Millisecond
	// Departures are announced only when the job outlasts them by departureLag,
	// which spares a normal ending the traffic. A wait on a departed rank then
	// gets as long again for data that is still under way.
	departureLag = 2 * time.Second

	noticeBytes = 64 << 10
	noticeText  = noticeBytes / 8 // leaves room for JSON's escapes
	noticeRanks = noticeBytes / 16
)

type noticeKind int

const (
	// To rank 0.
	rankFailed noticeKind = iota
	rankEnded
	// From rank 0.
	jobFailed
	ranksDeparted
	jobEnded
)

// A notice is a message between the supervisors of an MPI job's processes.
type notice struct {
	Kind   noticeKind
	Rank   int
	Text   string
	Ranks  []int
	Untidy bool // MPI may be unable to finalise after a failure
}

// An ending is how a job ended for one process.
type ending struct {
	tidy      bool // all ranks are done, and will now free MPI together
	reports   bool // the job's failure is this process's to report
	announced bool // rank 0 has announced a failure, and this process owes no notice
}

// A supervisor watches over one process of an MPI job. Rank 0's also decides
// whose failure came first and when the job is over, and tells the others.
type supervisor struct {
	member  *member
	control *Group
	inbox   []byte
	recv    Request
	sends   Request

	reporter int // -1 until rank 0 names one
	over     bool
	untidy   bool

	// For rank 0.
	anyFailed   bool
	ended       int
	unannounced []int
	endedSince  time.Time
}

// supervise returns when the job is over, or soon after it fails.
func supervise(m *member, control *Group, bodyEnded <-chan struct{}) ending {
	s := &supervisor{member: m, control: control, inbox: make([]byte, noticeBytes), reporter: -1}
	control.Listen(&s.recv, s.inbox, 0)
	failed := (<-chan struct{})(m.job.failed)
	var giveUp <-chan time.Time
	tick := time.NewTicker(watchPeriod)
	defer tick.Stop()

	onFailure := func() {
		f := m.job.failure.Load()
		if f == nil || failed == nil {
			return
		}
		failed, giveUp = nil, time.After(grace)
		if s.reporter < 0 {
			text := f.cause.Error()
			s.send(0, notice{Kind: rankFailed, Rank: m.rank, Text: text[:min(len(text), noticeText)]})
		}
	}
	for !s.over {
		select {
		case <-failed:
			onFailure()
		case <-bodyEnded:
			onFailure()
			bodyEnded = nil
			tick.Reset(longestSleep)
			s.send(0, notice{Kind: rankEnded, Rank: m.rank, Untidy: m.untidy()})
		case <-giveUp:
			return s.ending(false)
		case <-tick.C:
		}
		s.read()
		s.announceDepartures()
	}
	_ = s.sends.Wait() // every rank reads until the last notice
	return s.ending(!s.untidy)
}

func (s *supervisor) ending(tidy bool) ending {
	sent, _ := s.sends.Test() // read has dealt with errors
	return ending{tidy: tidy, reports: s.reporter < 0 || s.reporter == s.member.rank, announced: s.reporter >= 0 && sent}
}

func (m *member) untidy() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.job.pending.Load() > 0 || len(m.resources) > 0
}

func (s *supervisor) send(rank int, n notice) {
	text, _ := json.Marshal(n) // strings and integers always encode
	s.control.Isend(&s.sends, text, rank, 0)
}

func (s *supervisor) broadcast(n notice) {
	for rank := range s.control.Size() {
		s.send(rank, n)
	}
}

// read acts on the notices that have come.
func (s *supervisor) read() {
	for !s.over {
		_, sendErr := s.sends.Test()
		arrived, err := s.recv.Test()
		var n notice
		if arrived && err == nil {
			err = json.Unmarshal(s.inbox[:s.recv.Status().Bytes], &n)
		}
		if err = errors.Join(err, sendErr); err != nil {
			s.member.job.fail(s.member.rank, err)
			s.over, s.untidy = true, true
			return
		}
		if !arrived {
			return
		}
		if s.act(n); !s.over {
			s.control.Listen(&s.recv, s.inbox, 0)
		}
	}
}

func (s *supervisor) act(n notice) {
	switch n.Kind {
	case rankFailed:
		if !s.anyFailed {
			s.anyFailed = true
			s.broadcast(notice{Kind: jobFailed, Rank: n.Rank, Text: n.Text})
		}
	case rankEnded:
		s.untidy = s.untidy || n.Untidy
		if s.unannounced == nil {
			s.endedSince = time.Now()
		}
		s.unannounced = append(s.unannounced, n.Rank)
		if s.ended++; s.ended == s.control.Size() {
			s.unannounced = nil
			s.broadcast(notice{Kind: jobEnded, Untidy: s.untidy && s.anyFailed})
		}
	case jobFailed:
		s.reporter = n.Rank
		s.member.job.fail(n.Rank, errors.New(n.Text))
	case ranksDeparted:
		for _, rank := range n.Ranks {
			s.member.job.depart(rank)
		}
	case jobEnded:
		s.over, s.untidy = true, n.Untidy
	}
}

func (s *supervisor) announceDepartures() {
	if s.unannounced == nil || s.anyFailed || time.Since(s.endedSince) < departureLag {
		return
	}
	for ranks := range slices.Chunk(s.unannounced, noticeRanks) {
		s.broadcast(notice{Kind: ranksDeparted, Ranks: ranks})
	}
	s.unannounced = nil
}
