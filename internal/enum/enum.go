// Package enum turns the library's enumerations into words and back.
package enum

import (
	"fmt"
	"strings"
)

// Names are the words for the values of E, counted from zero.
type Names[E ~int] struct {
	Package string // starts every error
	Noun    string // with its article
	Words   []string
}

// Check returns an error, without the package's name, unless e has a word.
func (n Names[E]) Check(e E) error {
	if e < 0 || int(e) >= len(n.Words) {
		return n.unknown(fmt.Sprint(int(e)))
	}
	return nil
}

func (n Names[E]) unknown(what string) error {
	return fmt.Errorf("%s is not %s; use one of %s", what, n.Noun, strings.Join(n.Words, ", "))
}

// String returns e's word, or its number if it has none.
func (n Names[E]) String(e E) string {
	if n.Check(e) != nil {
		return fmt.Sprint(int(e))
	}
	return n.Words[e]
}

// Marshal returns e's word.
func (n Names[E]) Marshal(e E) ([]byte, error) {
	if err := n.Check(e); err != nil {
		return nil, fmt.Errorf("%s: %w", n.Package, err)
	}
	return []byte(n.Words[e]), nil
}

// Unmarshal sets e from a word in either case.
func (n Names[E]) Unmarshal(e *E, text []byte) error {
	for i, word := range n.Words {
		if strings.EqualFold(strings.TrimSpace(string(text)), word) {
			*e = E(i)
			return nil
		}
	}
	return fmt.Errorf("%s: %w", n.Package, n.unknown(fmt.Sprintf("%.40q", text)))
}
