package cause

// Two edits that are next to each other look like one new edit. Split takes it apart into edits that also occur alone.

const (
	// An edit is split only if each side has at most mostSplit tokens.
	mostSplit = 200
	// longestPart is the most tokens on each side of one part.
	longestPart = 8
)

// Split returns the known edits of which an edit consists, or else that edit alone.
func Split(edit Edit, isKnown func(Edit) bool) []Edit {
	was, now := tokens(edit.Was), tokens(edit.Now)
	if max(len(was), len(now)) > mostSplit || max(len(was), len(now)) < 2 {
		return []Edit{edit}
	}
	s := splitter{whole: edit, was: offsets(was), now: offsets(now), isKnown: isKnown, hasFailed: map[[2]int]bool{}}
	parts, isSplit := s.from(0, 0)
	if !isSplit {
		return []Edit{edit}
	}
	var smallest []Edit
	for _, part := range parts {
		smallest = append(smallest, Split(part, isKnown)...)
	}
	return smallest
}

type splitter struct {
	whole Edit
	// was and now have the offset of each token, and of the end.
	was, now  []int
	isKnown   func(Edit) bool
	hasFailed map[[2]int]bool
}

// from returns known edits that turn the old tokens from i on into the new tokens from j on. Tokens between those
// edits must be unchanged.
func (s *splitter) from(i, j int) (parts []Edit, isExplained bool) {
	if i == len(s.was)-1 && j == len(s.now)-1 {
		return nil, true
	}
	if s.hasFailed[[2]int{i, j}] {
		return nil, false
	}
	for wasEnd := i; wasEnd < len(s.was) && wasEnd <= i+longestPart; wasEnd++ {
		for nowEnd := j; nowEnd < len(s.now) && nowEnd <= j+longestPart; nowEnd++ {
			part := Edit{Was: s.whole.Was[s.was[i]:s.was[wasEnd]], Now: s.whole.Now[s.now[j]:s.now[nowEnd]]}
			stays := wasEnd == i+1 && part.Was == part.Now
			if part == s.whole || !stays && !s.isKnown(part) {
				continue
			}
			rest, isExplained := s.from(wasEnd, nowEnd)
			if isExplained && !stays {
				rest = append(rest, part)
			}
			if isExplained {
				return rest, true
			}
		}
	}
	s.hasFailed[[2]int{i, j}] = true
	return nil, false
}
