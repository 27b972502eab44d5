// Package elementwise runs a function of CUDA C++, which is often a user's, on each point of a box in
// device memory. A kernel of another package may also call the function, between transforms.
//
// Errors lack a package's name, which the caller adds.
package elementwise

import (
	"cmp"
	_ "embed"
	"errors"
	"fmt"
	"hash/fnv"
	"regexp"
	"strconv"
	"strings"
	"text/template"

	"github.com/pencilfft/pencil/internal/device"
	"github.com/pencilfft/pencil/internal/device/cuda"
)

var (
	//go:embed types.cu
	typesSource string
	//go:embed points.cu
	pointsSource string
	//go:embed function.cu.tmpl
	functionSource string

	functionTemplate = template.Must(template.New("function").Parse(functionSource))
)

// These keep a kernel's arguments within the 4 KiB that any card allows, and its totals in registers.
const (
	mostArrays = 128
	mostWords  = 64
	mostTotals = 64
)

// A Function is the statements that run for each point. They see the point's global index i, j and k,
// the variables, and those of in, out, kx, ky, kz, sums and maxima that the function has.
type Function struct {
	Name   string // of the body, in the compiler's messages
	Body   string
	Header string // declarations for the body to use

	RealBytes int  // of the type Real
	Real      bool // in and out are Real, and not Complex

	Inputs, Outputs int
	// Updates makes out the fields' own values. Otherwise it starts at zero, and all of it is stored.
	Updates bool
	// Scale, unless it is zero, multiplies in before the function sees it, and out afterwards.
	Scale        [2]float64
	Wavenumbers  [3][]float64 // by global index; nil for none
	Variables    []Variable
	Sums, Maxima int
}

// Check returns an error if no kernel can take the function.
func (f *Function) Check() error {
	fields := countFields(f.Variables)
	switch {
	case strings.ContainsRune(f.Body+f.Header, 0):
		return fmt.Errorf("the CUDA source of %s has a zero byte; give it as text", f.Name)
	case min(f.Sums, f.Maxima) < 0 || max(f.Sums, f.Maxima, f.Sums+f.Maxima) > mostTotals:
		return fmt.Errorf("%d sums and %d maxima: a GPU gathers from 0 to %d in all", f.Sums, f.Maxima, mostTotals)
	case f.Inputs+f.Outputs+fields > mostArrays:
		return fmt.Errorf("%s reads and writes %d fields, but on a GPU a function takes at most %d", f.Name, f.Inputs+f.Outputs+fields, mostArrays)
	case len(f.Variables)-fields > mostWords:
		return fmt.Errorf("%d variables are numbers or buffers, but a function takes at most %d; put the numbers in a buffer", len(f.Variables)-fields, mostWords)
	}
	return nil
}

// Checksum describes the function's text and variables in a few words, for ranks to compare.
// The function must be nil, or have passed Check.
func (f *Function) Checksum() string {
	if f == nil {
		return "none"
	}
	digest := fnv.New32a()
	digest.Write([]byte(f.source("")))
	return fmt.Sprintf("the checksum %08x", digest.Sum32())
}

// Array returns, for the template, the declaration of an array whose subscripts are checked.
func (*Function) Array(element, name string, length int) string {
	if length == 1 {
		return fmt.Sprintf("Single<%s> %s", element, name)
	}
	return fmt.Sprintf("%s %s[%d]", element, name, length)
}

// Times returns, for the template, the text that multiplies by one of the scales.
func (f *Function) Times(scale int) string {
	if by := f.Scale[scale]; by != 0 && by != 1 {
		return fmt.Sprintf(" * caller::Real(%x)", by)
	}
	return ""
}

func (f *Function) gathers() bool { return f.Sums+f.Maxima > 0 }

func (f *Function) arrays() int { return max(f.Inputs+f.Outputs+countFields(f.Variables), 1) }

// A parameter is a variable as the body sees it, as the kernel's Arguments hold it, and as it is passed.
type parameter struct{ Declaration, Member, Argument string }

func (f *Function) parameters() (all []parameter) {
	slot := f.Inputs + f.Outputs
	for n, v := range f.Variables {
		if v.field != nil {
			all = append(all, parameter{v.inC + " &" + v.name, "", fmt.Sprintf("a.arrays[%d].at<%s>(x, y, z)", slot, v.inC)})
			slot++
		} else {
			all = append(all, parameter{v.inC + " const " + v.name, fmt.Sprint(v.inC, " variable", n), fmt.Sprint("a.variable", n)})
		}
	}
	return all
}

var macro = regexp.MustCompile(`(?m)^\s*#define (\w+)`)

// source returns the whole program round a kernel. The caller's text comes last, and after the
// kernel's macros have ended, so that neither can change the other.
func (f *Function) source(kernel string) string {
	var text strings.Builder
	if text.WriteString(typesSource); f.gathers() {
		text.WriteString(device.TotalsSource)
	}
	var macros []string
	for _, match := range macro.FindAllStringSubmatch(kernel, -1) {
		macros = append(macros, match[1])
	}
	_ = functionTemplate.Execute(&text, struct { // which has all that it names
		*Function
		Kernel, RealType  string
		Macros            []string
		Parameters        []parameter
		Arrays            int
		Spectral, Gathers bool
	}{f, kernel, cuda.RealType(f.RealBytes), macros, f.parameters(), f.arrays(), f.Wavenumbers[0] != nil, f.gathers()})
	return text.String()
}

// firstError finds the part and the line, if it has them, in a message of NVRTC's or, under the emulator, g++'s.
var firstError = regexp.MustCompile(`(?:\b(\w+)(?:\((\d+)\)|:(\d+):\d+)|At end of source): (?:catastrophic )?error`)

// explain starts a compiler's error with the caller's own line.
func (f *Function) explain(err error) error {
	match := firstError.FindStringSubmatch(err.Error())
	if match == nil {
		return err
	}
	_, log, _ := strings.Cut(err.Error(), "\n")
	part := cmp.Or(match[1], f.Name)
	text, ours := map[string]string{f.Name: f.Body, "Header": f.Header}[part]
	lines := strings.Split(text, "\n")
	n, _ := strconv.Atoi(match[2] + match[3])
	switch {
	case part == "Variables":
		return errors.New("a variable's name is a word of C++'s; choose another:\n" + log)
	case !ours:
		return err
	case n < 1 || n > len(lines):
		return fmt.Errorf("%s does not compile at its end; check its braces and its last semicolon:\n%s", part, log)
	}
	return fmt.Errorf("line %d of %s does not compile: %s\n%s", n, part, strings.TrimSpace(lines[n-1]), log)
}
