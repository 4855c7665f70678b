// Package kind knows the type parameter K of a typed id, and the prefix that it gives.
package kind

import (
	"fmt"
	"reflect"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/gormid/gormid/internal/base32"
)

// Kind describes one K.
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

// Of describes K. It calls IDPrefix the first time.
func Of[K any]() *Kind {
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
	if prefixer, ok := zero.Interface().(interface{ IDPrefix() string }); !ok {
		k.Err = fmt.Errorf("cannot call IDPrefix on a zero %v; the kind must be no pointer or interface, and the method must be IDPrefix() string", k.Type)
	} else if k.Prefix, k.Err = NewPrefix(prefixer.IDPrefix()); k.Err != nil {
		k.Err = fmt.Errorf("%v.IDPrefix: %w", k.Type, k.Err)
	} else {
		prefixes.Store(k.Prefix, true)
	}
}

// Declare records that T is an id of the kind K. The id types call it when GORM
// parses a field, because reflection cannot find a type's parameter.
func Declare[T, K any]() { byID.Store(reflect.TypeFor[T](), Of[K]()) }

// OfID returns the kind of a parsed field's type, or nil if it has none.
func OfID(t reflect.Type) *Kind {
	stored, _ := byID.Load(t)
	k, _ := stored.(*Kind)
	return k
}

// WithPrefixOf returns the types of the parsed fields whose prefix text begins with.
func WithPrefixOf(text string) (types []reflect.Type) {
	if strings.Contains(text, "_") {
		for t, stored := range byID.Range {
			if prefix := stored.(*Kind).Prefix; prefix != "" && strings.HasPrefix(text, string(prefix)) {
				types = append(types, t.(reflect.Type))
			}
		}
	}
	return types
}

// IsKnownText reports whether text is that of a prefixed id, of a kind that this process has used.
func IsKnownText(text string) bool {
	digits := strings.LastIndexByte(text, '_') + 1
	if digits == 0 || !base32.IsNumber(text[digits:]) {
		return false
	}
	_, isKnown := prefixes.Load(Prefix(text[:digits]))
	return isKnown
}

// Differ is false if either id type has no kind, so that an application can adopt kinds one field at a time.
func Differ(a, b reflect.Type) bool {
	x, y := OfID(a), OfID(b)
	return x != nil && y != nil && x != y
}
