//go:build unix

package main

import (
	"fmt"
	"slices"
	"strings"
)

// chart draws insert time as a multiple of auto-increment's, with a panel for each server.
func chart(all []results) string {
	const width, left, longest, row, panel = 680, 130, 480, 24, 190
	var highest float64
	for _, r := range all {
		highest = max(highest, slices.Max(r.seconds)/r.seconds[0])
	}
	var svg strings.Builder
	fmt.Fprintf(&svg,
		`<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" font-family="sans-serif" font-size="13">`+
			"\n", width, panel*len(all))
	svg.WriteString(`<rect width="100%" height="100%" fill="white"/>` + "\n")
	for p, r := range all {
		top := p*panel + 24
		fmt.Fprintf(&svg,
			`<text x="10" y="%d" font-weight="bold">%s: insert time, as a multiple of auto-increment's</text>`+
				"\n", top, r.server)
		for i, kind := range kinds {
			y, ratio, colour := top+12+i*row, r.seconds[i]/r.seconds[0], "#2b7bba"
			if i == 0 || strings.HasPrefix(kind.name, "random") {
				colour = "#999"
			}
			length := longest * ratio / highest
			fmt.Fprintf(&svg, `<text x="%d" y="%d" text-anchor="end">%s</text>`, left-8, y+14, kind.name)
			fmt.Fprintf(&svg, `<rect x="%d" y="%d" width="%.0f" height="18" fill="%s"/>`, left, y, length, colour)
			fmt.Fprintf(&svg, `<text x="%.0f" y="%d">%.1f</text>`+"\n", left+length+6, y+14, ratio)
		}
	}
	return svg.String() + "</svg>\n"
}
