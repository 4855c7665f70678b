//go:build unix

package main

import (
	"encoding/json"

	bwmarrin "github.com/bwmarrin/snowflake"
	"github.com/google/uuid"
	"go.jetify.com/typeid"

	"github.com/gormid/gormid/types"
)

// Results go here so that the compiler keeps the work.
var (
	Text  string
	Bytes []byte
)

// customer gives both libraries their prefix.
type customer struct{}

func (customer) IDPrefix() string { return "cus" }
func (customer) Prefix() string   { return "cus" }

type peerCustomerID struct{ typeid.TypeID[customer] }

func codecs() []contest {
	const b, g = "bwmarrin", "google/uuid"
	var (
		idText, uuidText = "1541815603606036480", "017f22e2-79b0-7cc3-98c4-dc0c0c07398f"
		idJSON, uuidJSON = []byte(`"` + idText + `"`), []byte(`"` + uuidText + `"`)
		id, peerID       = must(types.ParseID(idText)), must(bwmarrin.ParseString(idText))
		u, peerUUID      = must(types.ParseUUID(uuidText)), must(uuid.Parse(uuidText))
	)
	const j, typeID = "jetify/typeid", "cus_01fwhe4ydgfk1shh6w1g60eecf"
	typed, peerTyped := must(types.ParseUUIDOf[customer](typeID)), must(typeid.Parse[peerCustomerID](typeID))
	pair := func(work, peerName string, ours, peer func()) contest {
		return contest{work, peerName, times(ours), times(peer), 0}
	}
	return []contest{
		pair("`ID.String`", b, func() { Text = id.String() }, func() { Text = peerID.String() }),
		pair("`ParseID`", b, func() {
			id = must(types.ParseID(idText))
		}, func() { peerID = must(bwmarrin.ParseString(idText)) }),
		pair("`json.Marshal` of an ID", b, func() {
			Bytes = must(json.Marshal(&id))
		}, func() { Bytes = must(json.Marshal(&peerID)) }),
		pair("`json.Unmarshal` of an ID", b, func() {
			mustDo(json.Unmarshal(idJSON, &id))
		}, func() { mustDo(json.Unmarshal(idJSON, &peerID)) }),
		pair("`UUID.String`", g, func() { Text = u.String() }, func() { Text = peerUUID.String() }),
		pair("`ParseUUID`", g, func() {
			u = must(types.ParseUUID(uuidText))
		}, func() { peerUUID = must(uuid.Parse(uuidText)) }),
		pair("`json.Marshal` of a UUID", g, func() {
			Bytes = must(json.Marshal(&u))
		}, func() { Bytes = must(json.Marshal(&peerUUID)) }),
		pair("`UUID.MarshalText`", g, func() {
			Bytes = must(u.MarshalText())
		}, func() { Bytes = must(peerUUID.MarshalText()) }),
		pair("`json.Unmarshal` of a UUID", g, func() {
			mustDo(json.Unmarshal(uuidJSON, &u))
		}, func() { mustDo(json.Unmarshal(uuidJSON, &peerUUID)) }),
		pair("`UUIDOf.String`", j+", which keeps the text", func() {
			Text = typed.String()
		}, func() { Text = peerTyped.String() }),
		pair("`UUIDOf.String`", j+", from 16 bytes", func() {
			Text = typed.String()
		}, func() { Text = must(typeid.FromUUIDBytes[peerCustomerID](typed[:])).String() }),
		pair("`UUIDOf.MarshalText`", j, func() {
			Bytes = must(typed.MarshalText())
		}, func() { Bytes = must(peerTyped.MarshalText()) }),
		pair("`ParseUUIDOf`", j, func() {
			typed = must(types.ParseUUIDOf[customer](typeID))
		}, func() { peerTyped = must(typeid.Parse[peerCustomerID](typeID)) }),
	}
}
