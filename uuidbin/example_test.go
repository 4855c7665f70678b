package uuidbin_test

import (
	"bytes"
	"fmt"

	"github.com/gormid/gormid/types"
	"github.com/gormid/gormid/uuidbin"
)

func ExampleNewV7() {
	first, second := uuidbin.NewV7(), uuidbin.NewV7()
	fmt.Println(bytes.Compare(first[:], second[:]) < 0)
	// Output: true
}

func ExampleSwap() {
	u, _ := types.ParseUUID("6ccd780c-baba-1026-9564-5b8c656024db")
	fmt.Printf("%X\n", uuidbin.Swap(u))
	// Output: 1026BABA6CCD780C95645B8C656024DB
}
