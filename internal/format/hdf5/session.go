package hdf5

import (
	"errors"
	"fmt"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"unsafe"

	"github.com/pencilfft/pencil/internal/dl"
)

// An id is the library's hid_t. Zero asks for a default.
type id = uintptr

// A session is one goroutine's turn in the library, which is seldom built to be thread-safe.
// After its first failure its calls do nothing and return 0, so a sequence needs one check.
type session struct {
	library dl.Library
	err     error
	opened  []id // to close at the end
	pins    runtime.Pinner
}

var (
	turn sync.Mutex
	// collected is where callbacks put what they are given, during a turn.
	collected []string
)

// inSession runs body in a session, closes what it has opened, and returns the first failure.
func inSession(body func(s *session)) error {
	library, err := Load()
	if err != nil {
		return err
	}
	turn.Lock()
	defer turn.Unlock()
	runtime.LockOSThread() // a thread-safe library keeps errors for each thread
	defer runtime.UnlockOSThread()
	s := &session{library: library.handle}
	defer s.pins.Unpin()

	// The library prints its errors unless told not to. A C program may use it too, and keeps its setting.
	printer := make([]uintptr, 2)
	if int32(dl.Call(s.address("H5Eget_auto2"), 0, pin(s, printer), pin(s, printer[1:]))) >= 0 {
		s.call("H5Eset_auto2", 0, 0, 0)
		defer dl.Call(s.address("H5Eset_auto2"), 0, printer[0], printer[1])
	}
	body(s)
	s.closeFrom(0)
	return s.err
}

func (s *session) fail(format string, args ...any) {
	if s.err == nil {
		s.err = fmt.Errorf(format, args...)
	}
}

func (s *session) has(name string) bool { return s.library.Symbol(name) != 0 }

// address finds a symbol. Where versions differ, names lists the choices with spaces between.
func (s *session) address(names string) uintptr {
	for name := range strings.FieldsSeq(names) {
		if address := s.library.Symbol(name); address != 0 {
			return address
		}
	}
	s.fail("the HDF5 library has no %s", names)
	return 0
}

// predefined returns one of the library's own identifiers, such as H5T_IEEE_F64LE.
func (s *session) predefined(name string) id {
	if address := s.address(name + "_g"); address != 0 {
		return *dl.Pointer[id](address)
	}
	return 0
}

// word calls a function whose result has 64 bits, and is not checked.
func (s *session) word(name string, args ...uintptr) int64 {
	fn := s.address(name)
	if s.err != nil {
		return 0
	}
	return int64(dl.Call(fn, args...))
}

// call calls a function that returns an int, which is negative after a failure.
func (s *session) call(name string, args ...uintptr) int {
	return int(s.check(name, int64(int32(s.word(name, args...)))))
}

// open calls a function that returns a new identifier.
func (s *session) open(name string, args ...uintptr) id {
	opened := id(s.check(name, s.word(name, args...)))
	if opened != 0 {
		s.opened = append(s.opened, opened)
	}
	return opened
}

// properties returns a new property list of a class such as FILE_ACCESS.
func (s *session) properties(class string) id {
	return s.open("H5Pcreate", s.predefined("H5P_CLS_"+class+"_ID"))
}

// close closes an identifier that the session has opened, also after a failure.
func (s *session) close(opened id) {
	if at := slices.Index(s.opened, opened); at >= 0 {
		s.opened = slices.Delete(s.opened, at, at+1)
		s.check("closing", int64(int32(dl.Call(s.address("H5Idec_ref"), opened))))
	}
}

// closeFrom closes all but the first n identifiers, the last first.
func (s *session) closeFrom(n int) {
	for len(s.opened) > n {
		s.close(s.opened[len(s.opened)-1])
	}
}

// errorRecord is H5E_error2_t.
type errorRecord struct {
	_           [6]uintptr // three kinds of code, and the place in the library's source
	description *byte
}

var (
	collectError = sync.OnceValue(func() uintptr {
		return dl.Callback(func(_ uint32, e *errorRecord, _ uintptr) uintptr { return collect(e.description) })
	})
	// collectName suits H5Ovisit and H5Aiterate of every version.
	collectName = sync.OnceValue(func() uintptr {
		return dl.Callback(func(_ id, name *byte, _, _ uintptr) uintptr { return collect(name) })
	})
	systemError = regexp.MustCompile(`(?s)^([^:,]*).*error message = '([^']*)'.*`)
)

func collect(text *byte) uintptr {
	collected = append(collected, dl.String(text))
	return 0
}

// check turns a negative result into the session's error, with the library's innermost reason.
func (s *session) check(name string, result int64) int64 {
	if result >= 0 {
		return result
	}
	collected = nil
	if walk := s.library.Symbol("H5Ewalk2"); walk != 0 {
		const innermostFirst = 0
		dl.Call(walk, 0, innermostFirst, collectError(), 0)
	}
	reason := append(collected, name+" failed")[0]
	switch {
	case strings.HasPrefix(reason, "truncated file"):
		s.fail("it was cut short (HDF5: %s)", reason)
	case strings.HasPrefix(reason, "unable to lock") && strings.Contains(reason, "temporarily unavailable"):
		s.fail("%w", errInUse)
	default:
		s.fail("HDF5: %s", systemError.ReplaceAllString(reason, "$1: $2"))
	}
	return 0
}

var errInUse = errors.New("a program has it open for writing; close it there first")

// pin returns the address of a slice, which lasts as long as the session.
func pin[T any](s *session, data []T) uintptr {
	if len(data) == 0 {
		return 0
	}
	s.pins.Pin(&data[0])
	return uintptr(unsafe.Pointer(&data[0]))
}

func (s *session) text(text string) uintptr { return pin(s, append([]byte(text), 0)) }
