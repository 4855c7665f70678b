// Package idtext is the text of ids: the kind of a typed id and the prefix that it gives,
// the base32 digits that follow a prefix, and how an error quotes text that is no id.
package idtext

import (
	"fmt"
	"reflect"
	"strings"
	"sync"
	"sync/atomic"
)

// Kind describes the type parameter K of a typed id.
type Kind struct {
	Type   reflect.Type
	Prefix Prefix // "" if there is none, or if Err is set
	Err    error

	once sync.Once
}

var (
	byType, byID sync.Map // Both hold *Kind: one by K, and one by id type.

	prefixes sync.Map // Its keys are the Prefix of each kind so far.

	// recent is a cache of byType, whose lookup would take longer than writing the digits.
	recent [251]atomic.Pointer[Kind]
)

// KindOf describes K. It calls IDPrefix the first time.
func KindOf[K any]() *Kind {
	t := reflect.TypeFor[K]()
	slot := &recent[reflect.ValueOf(t).Pointer()%uintptr(len(recent))]
	if k := slot.Load(); k != nil && k.Type == t {
		return k
	}
	stored, ok := byType.Load(t)
	if !ok {
		stored, _ = byType.LoadOrStore(t, &Kind{Type: t})
	}
	k := stored.(*Kind)
	k.once.Do(k.readPrefix)
	slot.Store(k)
	return k
}

func (k *Kind) readPrefix() {
	zero := reflect.New(k.Type)
	_, onValue := k.Type.MethodByName("IDPrefix")
	_, onPointer := zero.Type().MethodByName("IDPrefix")
	if !onValue && !onPointer {
		return
	}
	defer func() {
		if p := recover(); p != nil {
			k.Err = fmt.Errorf("%v.IDPrefix panics on the zero value: %v", k.Type, p)
		}
	}()
	prefixer, ok := zero.Interface().(interface{ IDPrefix() string })
	if !ok {
		k.Err = fmt.Errorf("cannot call IDPrefix on a zero %v; "+
			"the kind must be no pointer or interface, and the method must be IDPrefix() string", k.Type)
		return
	}
	prefix, err := NewPrefix(prefixer.IDPrefix())
	if err != nil {
		k.Err = fmt.Errorf("%v.IDPrefix: %w", k.Type, err)
		return
	}
	k.Prefix = prefix
	prefixes.Store(prefix, true)
}

// DeclareKind records that T is an id of the kind K. The id types call it when GORM
// parses a field, because reflection cannot find a type's parameter.
func DeclareKind[T, K any]() { byID.Store(reflect.TypeFor[T](), KindOf[K]()) }

// KindOfID returns the kind of a parsed field's type, or nil if it has none.
func KindOfID(t reflect.Type) *Kind {
	stored, _ := byID.Load(t)
	k, _ := stored.(*Kind)
	return k
}

// TypesWithPrefixOf returns the types of the parsed fields whose prefix text begins with.
func TypesWithPrefixOf(text string) (types []reflect.Type) {
	if strings.Contains(text, "_") {
		for t, stored := range byID.Range {
			if prefix := stored.(*Kind).Prefix; prefix != "" && strings.HasPrefix(text, string(prefix)) {
				types = append(types, t.(reflect.Type))
			}
		}
	}
	return types
}

// IsPrefixed reports whether text is that of a prefixed id, of a kind that this process has used.
func IsPrefixed(text string) bool {
	digits := strings.LastIndexByte(text, '_') + 1
	if digits == 0 || !IsBase32(text[digits:]) {
		return false
	}
	_, isKnown := prefixes.Load(Prefix(text[:digits]))
	return isKnown
}

// KindsDiffer is false if either id type has no kind, so that an application can adopt kinds one field at a time.
func KindsDiffer(a, b reflect.Type) bool {
	x, y := KindOfID(a), KindOfID(b)
	return x != nil && y != nil && x != y
}
