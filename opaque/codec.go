// Package opaque shows ids to the public as tokens that reveal nothing.
//
// A snowflake tells when a row was made, and a counter how many rows there are.
// With this package a model keeps its bigint key while its API shows a token.
// Use a [Codec] directly, or give the field the type [ID].
//
// A token hides an id. It does not authorise: check access as you would without it.
//
// # Format
//
// One AES block is encrypted: the id as 8 big-endian bytes, then the first 8
// bytes of the SHA-256 of the label. The result is written as a 128-bit number
// in 26 digits of Crockford's base32, in lower case. A made-up token passes the
// check once in 2^64 tries for each key. The format will not change.
package opaque

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/gormid/gormid/internal/idtext"
)

// ErrInvalid is wrapped by the error for a token that is mistyped, made up, or
// made with another label or an unknown key. Such an error is a types.ErrInvalid too.
var ErrInvalid = idtext.Invalid(errors.New("opaque: invalid token"))

var errNoCodec = errors.New("opaque: no Codec; make one with opaque.New before ids are encoded or decoded")

// Codec turns the ids of one kind of thing into tokens and back. It is safe for
// concurrent use.
type Codec struct {
	label string
	check [8]byte
	keys  []cipher.Block // the current key first
}

// New returns a codec for a label such as "order". Tokens are made with key.
// Those made with any of oldKeys still decode, so that a key can be rotated.
//
// Each key must be 16, 24 or 32 random bytes, and the label must not be empty.
// One key may serve many labels.
func New(label string, key []byte, oldKeys ...[]byte) (*Codec, error) {
	if label == "" {
		return nil, errors.New("opaque: the label is empty; name the kind of thing, such as order")
	}
	sum := sha256.Sum256([]byte(label))
	c := &Codec{label: label, check: [8]byte(sum[:])}
	for _, key := range append([][]byte{key}, oldKeys...) {
		block, err := aes.NewCipher(key)
		if err != nil {
			return nil, fmt.Errorf("opaque: a key must be 16, 24 or 32 random bytes: %w", err)
		}
		c.keys = append(c.keys, block)
	}
	return c, nil
}

// Encode returns the token for id. A Codec that [New] did not make gives "".
func (c *Codec) Encode(id int64) string {
	if !c.hasKeys() {
		return ""
	}
	var block [aes.BlockSize]byte
	binary.BigEndian.PutUint64(block[:], uint64(id))
	copy(block[8:], c.check[:])
	c.keys[0].Encrypt(block[:], block[:])

	var token [idtext.Len128]byte
	idtext.Put128(&token, binary.BigEndian.Uint64(block[:]), binary.BigEndian.Uint64(block[8:]))
	return string(token[:])
}

// Decode returns the id in a token, whose letter case does not matter.
func (c *Codec) Decode(token string) (int64, error) {
	if !c.hasKeys() {
		return 0, errNoCodec
	}
	if id, ok := c.decode(token, idtext.UpperCase); ok {
		return id, nil
	}
	return 0, fmt.Errorf("%w: %s is no %s id", ErrInvalid, idtext.Excerpt(token), c.label)
}

func (c *Codec) decode(token string, allowed idtext.Flaws) (id int64, ok bool) {
	if len(token) != idtext.Len128 {
		return 0, false
	}
	hi, lo, flaws := idtext.Parse128(token)
	if flaws&^allowed != 0 {
		return 0, false
	}
	var block [aes.BlockSize]byte
	for _, key := range c.keys {
		binary.BigEndian.PutUint64(block[:], hi)
		binary.BigEndian.PutUint64(block[8:], lo)
		key.Decrypt(block[:], block[:])
		if subtle.ConstantTimeCompare(block[8:], c.check[:]) == 1 {
			return int64(binary.BigEndian.Uint64(block[:])), true
		}
	}
	return 0, false
}

func (c *Codec) hasKeys() bool { return c != nil && len(c.keys) > 0 }
