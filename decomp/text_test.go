package decomp_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pencilfft/pencil/decomp"
)

type settings struct {
	Size   decomp.Size
	Procs  decomp.Procs
	Pencil decomp.Pencil
	Space  decomp.Space
}

func TestSettingsAsText(t *testing.T) {
	for text, want := range map[string]settings{
		`{"Size":"17x13x11","Procs":"2x3","Pencil":"z","Space":"shared"}`: {decomp.Size{17, 13, 11}, decomp.Procs{2, 3}, decomp.Z, decomp.Shared},
		`{"Size":" 8 X 4×2 ","Procs":"Auto","Pencil":"Y","Space":"HEAP"}`: {decomp.Size{8, 4, 2}, decomp.Procs{}, decomp.Y, decomp.Heap},
		`{"Size":"064","Procs":"0x4"}`:                                    {Size: decomp.Size{64, 64, 64}, Procs: decomp.Procs{0, 4}},
	} {
		var got, again settings
		require.NoError(t, json.Unmarshal([]byte(text), &got))
		assert.Equal(t, want, got)
		written, err := json.Marshal(got)
		require.NoError(t, err)
		require.NoError(t, json.Unmarshal(written, &again))
		assert.Equal(t, want, again)
	}
}

func TestBadText(t *testing.T) {
	for name, values := range map[string][]string{
		"Size":   {"", "8x8", "8x8x8x8", "8x0x8", "-8", "1,024", "8.5", "0x10", "99999999999999999999", "1000000"},
		"Procs":  {"", "4", "2x2x2", "-1x2", "65536x65536"},
		"Pencil": {"", "w", "xy"},
		"Space":  {"", "gpu"},
	} {
		for _, value := range values {
			err := json.Unmarshal([]byte(`{"`+name+`":"`+value+`"}`), &settings{})
			assert.ErrorContains(t, err, "decomp: ", "%s %q", name, value)
		}
	}
}

func FuzzSizeAndProcs(f *testing.F) {
	f.Add("17x13x11", "2x3")
	f.Add("65536", "4096x4096")
	f.Fuzz(func(t *testing.T, sizeText, procsText string) {
		var size decomp.Size
		var procs decomp.Procs
		if size.UnmarshalText([]byte(sizeText)) != nil || procs.UnmarshalText([]byte(procsText)) != nil {
			return
		}
		l, err := decomp.NewLayout(size, procs, max(procs[0], 1)*max(procs[1], 1))
		require.NoError(t, err)
		assert.Equal(t, l.Size, l.Box(decomp.Y, l.Ranks()-1).Hi)
	})
}
