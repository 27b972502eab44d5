package exchange

import "fmt"

func newRMAWire(t *traffic) (wire, error) {
	return nil, fmt.Errorf("%s: method rma is not available with %s", t.pkg, t.group.Backend())
}
