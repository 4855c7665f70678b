//go:build !race

package compare_test

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// brokenInvariant says what is wrong with a step whatever the other side did, or returns "".
func (s step) brokenInvariant() string {
	for _, invariant := range []func() string{s.keepsStoredRows, s.revealsNothing, s.storesWholeRows, s.leavesTrueIDs} {
		if fault := invariant(); fault != "" {
			return fault
		}
	}
	return ""
}

// effectOnStored is what the step may do to a stored account that it meets.
func (s step) effectOnStored() effect {
	if s.isUpdate || s.isAssociation && s.app.on("FullSaveAssociations") {
		return overwritesIt
	}
	return s.effect
}

// keepsStoredRows wants each stored row to keep its key and its token. Only an account
// that the caller named may change otherwise, and only in a call that updates.
func (s step) keepsStoredRows() string {
	for table, rows := range s.before {
		for _, was := range rows {
			now := s.after.find(table, keyCell, was[keyCell])
			isNamed := slices.ContainsFunc(s.given, func(h held) bool {
				return h.table == table && (h.name == was[nameCell] || h.key == was[keyCell])
			})
			switch {
			case now == nil:
				return fmt.Sprintf("a stored row lost its key: %s %v", table, was)
			case table == "accounts" && now[tokenCell] != was[tokenCell]:
				return fmt.Sprintf("a stored token was overwritten: %v is now %v", was, now)
			case !slices.Equal(now, was) && (!isNamed || table == "accounts" && s.effectOnStored() == leavesIt):
				return fmt.Sprintf("a stored row was overwritten: %s %v is now %v", table, was, now)
			}
		}
	}
	return ""
}

// hidesToken reports whether the filter still hides the hidden account after the step has met it.
func (s step) hidesToken() bool {
	return s.app.choices["filter"] != "none" && s.effectOnStored() != overwritesIt
}

// hidesKey is like hidesToken, but the key of a row that was updated is not hidden.
// Nor is an association's under conditions, because GORM drops those.
func (s step) hidesKey() bool {
	isDropped := s.isAssociation && s.app.choices["filter"] == "conditions"
	return s.hidesToken() && s.effectOnStored() == leavesIt && !isDropped
}

// revealsNothing wants nothing of the hidden account in the caller's value, also
// after an error, and nothing stored under it.
func (s step) revealsNothing() string {
	hidden := s.before.find("accounts", nameCell, hiddenEmail)
	if hidden == nil { // An earlier step has failed.
		return ""
	}
	if s.hidesKey() {
		for _, table := range []string{"comments", "posts"} {
			if child := s.after.find(table, parentCell, hidden[keyCell]); child != nil {
				return fmt.Sprintf("a row was stored under the hidden account: %s %v", table, child)
			}
		}
	}
	for _, h := range s.got {
		switch {
		case h.table != "accounts":
		case s.hidesKey() && h.key == hidden[keyCell]:
			return fmt.Sprintf("the caller got the hidden account's key: %v", h)
		case s.hidesToken() && h.token == hidden[tokenCell]:
			return fmt.Sprintf("the caller got the hidden account's token: %v", h)
		}
	}
	return ""
}

// storesWholeRows wants each new row to have a key, and its token or the right account.
func (s step) storesWholeRows() string {
	zero := textOf(reflect.Zero(s.app.keyType).Interface())
	for table, rows := range s.after {
		for _, row := range rows {
			if s.before.find(table, keyCell, row[keyCell]) != nil {
				continue
			}
			if row[keyCell] == zero || row[keyCell] == "-" {
				return fmt.Sprintf("a row was stored with no key: %s %v", table, row)
			}
			if table == "accounts" {
				if s.app.hasPlugin() && (row[tokenCell] == "" || row[tokenCell] == "-") {
					return fmt.Sprintf("an account was stored with no token: %v", row)
				}
				continue
			}
			email, _, _ := strings.Cut(row[nameCell], "/")
			parent := s.after.find("accounts", keyCell, row[parentCell])
			if parent == nil || parent[nameCell] != email {
				return fmt.Sprintf("a row does not refer to its account: %s %v", table, row)
			}
		}
	}
	return ""
}

// isOneInsert reports whether the call is a single statement, which stores all or nothing.
func (s step) isOneInsert() bool {
	return !s.hasComments && !s.isAssociation && (len(s.emails) <= 2 || !s.app.on("CreateBatchSize"))
}

// leavesTrueIDs wants each key and token in the caller's value to be that of its own row.
func (s step) leavesTrueIDs() string {
	// If a later statement fails, the rollback clears nothing that an earlier one stored.
	if s.isUpdate || s.err != nil && !s.isOneInsert() {
		return ""
	}
	for i, h := range s.got {
		row, given := s.after.find(h.table, nameCell, h.name), s.given[i]
		isLeftAlone := s.err != nil && h.key == given.key
		switch {
		case s.err == nil && row == nil:
			return fmt.Sprintf("the call worked, but a row is missing: %v", h)
		case h.key != "" && !isLeftAlone && (row == nil || row[keyCell] != h.key):
			return fmt.Sprintf("the caller has a key that is not its row's: %v, stored as %v", h, row)
		case h.token != "" && h.token != given.token && (row == nil || row[tokenCell] != h.token):
			return fmt.Sprintf("the caller has a token that is not its row's: %v, stored as %v", h, row)
		}
	}
	return ""
}

// missingID says what the read-back has left out, or returns "". It is no invariant
// of the control, where a skipped row has no key.
func (s step) missingID() string {
	if s.isUpdate || s.err != nil || !s.app.hasPlugin() {
		return ""
	}
	for _, h := range s.got {
		isHidden := h.name == hiddenEmail && s.hidesToken()
		// An association may get only its keys.
		needsToken := h.table == "accounts" && !s.isAssociation && !isHidden
		if h.key == "" && (!isHidden || !s.hidesKey()) || h.token == "" && needsToken {
			return fmt.Sprintf("the caller did not get its row's key or token: %v", h)
		}
	}
	return ""
}
