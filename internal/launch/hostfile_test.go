package launch

import (
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
)

// listing writes a file's hosts in the form that Hydra reads.
func listing(file hostFile) string {
	var text strings.Builder
	for _, h := range file.hosts {
		fmt.Fprintf(&text, "%s:%d\n", h.name, h.slots)
	}
	return text.String()
}

func TestHostFileForms(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("b:2\r\na:3\r\n")
	require.NoError(t, err)
	for name, text := range map[string]string{
		"colon":           "b:2\na:3\n",
		"slots":           "b slots=2\na slots=3 max_slots=8\n",
		"PBS":             "b\nb\na\na\na\n",
		"PBS round robin": "b\na\nb\na\na\n",
		"mixed":           "b\na:2\nB\na slots=1",
		"comments":        "# rack 1\n\nb:2 # old\n   \n#c:4\na:3#new\n",
		"spacing":         "\tb : 2 \n a\u00a0SLOTS = 3\n",
		"CRLF":            "b:2\r\na:3\r\n",
		"CR":              "b:2\ra:3\r",
		"byte-order mark": "\ufeffb:2\na:3\n",
		"UTF-16":          utf16,
	} {
		file, err := parseHostFile("hosts", strings.NewReader(text))
		if assert.NoError(t, err, name) {
			assert.Equal(t, "b:2\na:3\n", listing(file), name)
		}
	}
}

func TestBadHostLinesAreNamed(t *testing.T) {
	for line, want := range map[string]string{
		"-oProxyCommand=x":       "read as an option",
		"--mca:2":                "read as an option",
		"a,b":                    "not a machine's name",
		"+n0":                    "not a machine's name",
		"$(a)":                   "not a machine's name",
		"node[1-4]":              "not a machine's name",
		strings.Repeat("a", 254): "not a machine's name",
		"a b":                    "one to a line",
		"a:":                     "one to a line",
		"a:-1":                   "one to a line",
		"a:2 slots=3":            "one to a line",
		"a:0":                    "count from 1",
		"a:99999999999999999999": "count from 1",
	} {
		_, err := parseHostFile("hosts", strings.NewReader("# first\r\nok\r\n"+line+"\r\n"))
		assert.ErrorContains(t, err, "hosts:3: ", line)
		assert.ErrorContains(t, err, want, line)
	}
}

type endless struct{}

func (endless) Read(p []byte) (int, error) { return copy(p, strings.Repeat("a\n", len(p))), nil }

func TestEmptyAndEndlessHostFiles(t *testing.T) {
	for want, r := range map[string]io.Reader{"names no machine": strings.NewReader("# none\n"), "too large": endless{}} {
		_, err := parseHostFile("hosts", r)
		assert.ErrorContains(t, err, want)
	}
}

func FuzzHostFile(f *testing.F) {
	for _, seed := range []string{"a\na\nb", "a:4 # x\r\n", "\ufeffa slots=2 max_slots=4", "\xff\xfea\x00", "-a"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		file, err := parseHostFile("hosts", strings.NewReader(text))
		if err != nil {
			require.ErrorContains(t, err, "hosts")
			return
		}
		require.NotEmpty(t, file.hosts)
		for _, h := range file.hosts {
			require.Positive(t, h.slots)
			require.NotEqual(t, byte('-'), h.name[0])
			require.False(t, strings.ContainsAny(h.name, " \t\n\x00,:;|&$`'\"\\()<>*?"), h.name)
		}
		if again, err := parseHostFile("hosts", strings.NewReader(listing(file))); err != nil {
			require.ErrorContains(t, err, "needs a count") // the sum of several lines may be too large for one
		} else {
			require.Equal(t, listing(file), listing(again))
		}
	})
}
