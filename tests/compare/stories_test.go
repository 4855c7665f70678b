//go:build !race

package compare_test

import (
	"hash/fnv"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"
)

var storySpace = space{storyDimensions, validForStories, []string{
	"key=types.ID,database=postgres,filter=callback",
	"key=types.ID,database=sqlite,ids=segment,filter=soft delete",
	"key=int64,database=mariadb,schema=auto-increment,unique key=undeclared,filter=conditions",
	"key=types.ID,database=mysql,schema=narrow keys,lax=on",
	"key=types.ID,database=mariadb,schema=narrow foreign keys,lax=on",
	"key=types.ID,database=sqlite,ids=mistyped tag",
	"key=types.UUID,database=sqlite,ids=no plugin",
}}

func TestStoriesMatchIntegerKeys(t *testing.T) { storySpace.explore(t, compareStories) }

// storiesPerChoice keeps the default run short. Pinned choices and longer runs get all stories.
const storiesPerChoice = 25

func storiesFor(c choices, seed uint64) []story {
	all, name := allStories(), storySpace.format(c)
	if *duration > 0 || *only != "" || slices.Contains(storySpace.pinned, name) {
		return all
	}
	hash := fnv.New64()
	hash.Write([]byte(name))
	rand.New(rand.NewPCG(seed, hash.Sum64())).Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
	return all[:storiesPerChoice]
}

var shrunkStories atomic.Int64

func compareStories(t *testing.T, c choices, seed uint64) {
	ours, control := newApplication(t, c, seed), newControlApplication(t, c)
	for _, s := range storiesFor(c, seed) {
		// A subtest closes what the story has opened, and lets -run pick one story.
		t.Run(s.String(), func(t *testing.T) {
			fault := judge(ours.perform(t, s), control.perform(t, s))
			if fault == "" {
				return
			}
			t.Error(fault)
			if shrunkStories.Add(1) <= *shrinks {
				smallest := storySpace.simplest(c, func(c choices) bool { return storyFails(t, c, seed, s) })
				t.Errorf("it still fails with -seed %d -choices '%s'", seed, storySpace.format(smallest))
			}
		})
	}
}

func storyFails(t *testing.T, c choices, seed uint64, s story) (failed bool) {
	t.Run("shrink", func(t *testing.T) {
		failed = judge(newApplication(t, c, seed).perform(t, s), newControlApplication(t, c).perform(t, s)) != ""
	})
	return failed
}

// A call that always fails, or an invariant that always breaks, would leave nothing to compare.
func TestEachStoryOfANewAccountWorksOnTheControl(t *testing.T) {
	control := newControlApplication(t, storySpace.plainest(nil))
	for _, s := range allStories() {
		if !isOnlyNew(s.batch) {
			continue
		}
		first := control.perform(t, s)[0]
		if fault := first.brokenInvariant(); first.err != nil || fault != "" {
			t.Errorf("%v: %s (%v)", s, fault, first.err)
		}
	}
}
