package kernel

import "github.com/pencilfft/pencil/internal/number"

// A runTable is the cheapest way to fetch ahead, for programs of butterflies. Each iteration of those takes a
// fixed number of its entries, and each entry holds, by side, the offset of runBytes to fetch.
// A side with fewer runs than there are entries repeats them.
type runTable [][2]int

// runBytes is four cache lines.
const runBytes = 256

// entriesOf returns how many entries steps take from a runTable.
func entriesOf(steps []step) (entries int) {
	for i := range steps {
		entries += steps[i].count * steps[i].runs
	}
	return entries
}

// newRunTable has a spare entry, so that a routine's pointer stays inside it.
func newRunTable(entries int) runTable { return make(runTable, entries, entries+1) }

// lay spreads a side's rows, of which so many bytes are to be fetched, over the table.
func (t runTable) lay(s Side, rows []int, bytes int) {
	perRow := number.CeilDiv(bytes, runBytes)
	for i := range t {
		run := i * len(rows) * perRow / len(t)
		t[i][s] = rows[run/perRow] + min(run%perRow*runBytes, max(bytes-runBytes, 0))
	}
}

// fetchRuns has the next run take a table's entries, with these bases. The destination's may be zero.
func (c *call) fetchRuns(t runTable, bases [2]uintptr) {
	c.runs = &t[0]
	for s, base := range bases {
		c.ahead[s].base, c.ahead[s].len = base, 0
	}
}
