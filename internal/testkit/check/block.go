package check

import (
	"os"
	"regexp"
	"testing"
)

// Block returns the first fenced block of a Markdown file, after a heading, that begins as given.
func Block(t *testing.T, file, heading, begins string) string {
	t.Helper()
	text, err := os.ReadFile(file)
	Must(t, err)
	match := regexp.MustCompile("(?s)" + heading + ".*?```" + begins + "[^\n]*\n(.*?)```").FindSubmatch(text)
	if match == nil {
		t.Fatalf("%s has no %q block under %q", file, begins, heading)
	}
	return string(match[1])
}
