package types_test

import (
	"encoding/json"
	"testing"

	"github.com/gormid/gormid/internal/testkit/check"
	"github.com/gormid/gormid/opaque"
	"github.com/gormid/gormid/types"
)

type gadget struct{}

func (gadget) IDPrefix() string { return "gadget" }

func (gadget) Codec() *opaque.Codec {
	codec, _ := opaque.New("gadget", make([]byte, 16))
	return codec
}

func TestEveryRefusalOfTextIsErrInvalid(t *testing.T) {
	for _, id := range []interface {
		UnmarshalParam(string) error
		UnmarshalGQL(any) error
	}{
		new(types.ID), new(types.UUID), new(types.SwappedUUID), new(types.IDOf[gadget]), new(types.UUIDOf[gadget]),
		new(types.IDOf[int]), new(types.UUIDOf[int]), new(opaque.ID[gadget]),
	} {
		for _, text := range []string{"x", "gadget_1", "99999999999999999999"} {
			check.ErrorIs(t, id.UnmarshalParam(text), types.ErrInvalid)
			check.ErrorIs(t, json.Unmarshal([]byte(`"`+text+`"`), id), types.ErrInvalid)
		}
		check.ErrorIs(t, id.UnmarshalGQL(true), types.ErrInvalid)
	}
}

type lateKind struct{}

func (lateKind) Codec() *opaque.Codec { return nil }

func TestAnOpaqueIDWithNoCodecHasTextThatNoIDReads(t *testing.T) {
	check.ErrorIs(t, new(opaque.ID[gadget]).UnmarshalParam(opaque.ID[lateKind](7).String()), types.ErrInvalid)
}
