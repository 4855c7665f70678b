//go:build !race

package compare_test

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"gorm.io/gorm"
)

// judge returns "" if each step of a story is right. A step must keep the invariants, and
// then either end as the control's does, or be a refusal that is allowed and wrote nothing.
// Where the control breaks an invariant, only its error or its success counts.
func judge(ours, control []step) string {
	var faults []string
	inStep := true // both sides have had the same rows so far
	for i, got := range ours {
		fault := cmp.Or(got.brokenInvariant(), got.missingID())
		switch {
		case fault != "":
			inStep = false
		case inStep && i < len(control):
			fault, inStep = compareStep(got, control[i])
		case got.err != nil && !got.mayRefuse() && !isDuplicate(got.err):
			fault = "the call has no reason to fail"
		}
		if fault != "" {
			faults = append(faults, fmt.Sprintf("step %d (%v): %s", i+1, got.err, fault))
		}
	}
	return strings.Join(faults, "\n")
}

// compareStep also reports whether the next steps can still be compared.
func compareStep(got, want step) (fault string, inStep bool) {
	sameError := errorKind(got.err) == errorKind(want.err)
	sameRows := got.after.String() == want.after.String()
	controlIsRight := want.brokenInvariant() == ""
	switch {
	case got.err != nil && got.mayRefuse():
		// With no transaction, nothing can take back the statements before the one that is refused.
		mayBePartial := got.app.on("SkipDefaultTransaction") && !got.isOneInsert()
		if !mayBePartial && got.after.String() != got.before.String() {
			return fmt.Sprintf("the refusal wrote something:%v", got.after), false
		}
		return "", false
	case sameError && (sameRows || !controlIsRight):
		return "", controlIsRight
	}
	return fmt.Sprintf("it differs from the control\n got%v\nwant (%v)%v", got.after, want.err, want.after), false
}

// mayRefuse reports whether the step's error is one that gormid may give where integer keys give none.
func (s step) mayRefuse() bool {
	if s.isUpdate {
		return false
	}
	return s.app.lacksIDs() || s.meetsNarrowColumn() ||
		s.needsHiddenKey() && errors.Is(s.err, gorm.ErrDuplicatedKey) ||
		s.sharesKeysWithSecondWriter() && isDuplicate(s.err)
}

func (s step) hasForeignKeys() bool { return s.hasComments || s.isAssociation }

// meetsNarrowColumn reports whether a snowflake goes to a column that cannot hold it.
// A counter's ids fit, and so does any value on SQLite.
func (s step) meetsNarrowColumn() bool {
	if s.app.choices["ids"] != "tag" || s.app.Kind == "sqlite" {
		return false
	}
	switch s.app.choices["schema"] {
	case "narrow keys":
		return true
	case "narrow foreign keys": // The keys of the first rows fit.
		return s.hasForeignKeys() && s.givesAccount(func(email string) bool {
			return s.app.first.find("accounts", nameCell, email) == nil
		})
	}
	return false
}

func (s step) needsHiddenKey() bool {
	return s.hidesKey() && s.hasForeignKeys() && s.givesAccount(func(email string) bool { return email == hiddenEmail })
}

// sharesKeysWithSecondWriter reports whether auto-increment may have taken an id before the generator.
// A sequence on Postgres does not follow the stored keys.
func (s step) sharesKeysWithSecondWriter() bool {
	return s.hasSecondWriter && s.app.Kind != "postgres"
}

func (s step) givesAccount(matches func(email string) bool) bool {
	for _, h := range s.given {
		if h.table == "accounts" && matches(h.name) {
			return true
		}
	}
	return false
}

// duplicateText is how the drivers say it, which is all there is without TranslateError.
var duplicateText = regexp.MustCompile(`Duplicate entry|duplicate key value|UNIQUE constraint failed`)

func isDuplicate(err error) bool {
	return errors.Is(err, gorm.ErrDuplicatedKey) || duplicateText.MatchString(err.Error())
}
