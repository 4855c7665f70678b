// Package undo records the changes that callbacks make to a GORM statement. The
// statement's owner may run it again, and must find it as it was.
package undo

import "slices"

// List is the changes to one statement. The zero value is empty.
type List []func()

// Add records how to take back a change.
func (l *List) Add(undo func()) { *l = append(*l, undo) }

// Set changes a field until the list is run.
func Set[T any](l *List, field *T, value T) {
	original := *field
	*field = value
	l.Add(func() { *field = original })
}

// SetKey changes or adds an entry of a map until the list is run.
func SetKey[V any](l *List, m map[string]V, key string, value V) {
	original, had := m[key]
	m[key] = value
	l.Add(func() {
		m[key] = original
		if !had {
			delete(m, key)
		}
	})
}

// Run takes back every change, the last first.
func (l List) Run() {
	for _, undo := range slices.Backward(l) {
		undo()
	}
}
