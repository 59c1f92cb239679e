package packet

import (
	"strings"
	"unicode"
)

// line is one line of a packet.
type line struct {
	number int
	text   string
	// code is set inside a fence; level and title on a heading.
	code  bool
	level int
	title string
}

// boldLevel ranks a line of bold text below every real heading.
const boldLevel = 7

// readLines marks code and headings, and blanks comments and underlines.
func readLines(texts []string) []line {
	lines := make([]line, len(texts))
	for i, s := range texts {
		lines[i] = line{number: i + 1, text: s}
	}
	for i := 0; i < len(lines); i++ {
		l, s := &lines[i], strings.TrimSpace(texts[i])
		marks := len(s) - len(strings.TrimLeft(s, "#"))
		switch end := blockEnd(texts, i); {
		case end >= 0 && fence(s) != "":
			for ; i <= end; i++ {
				lines[i].code = true
			}
			i = end
		case end >= 0:
			for ; i < end; i++ {
				lines[i].text = ""
			}
			_, lines[end].text, _ = strings.Cut(texts[end], "-->")
		case marks > 0 && marks < boldLevel:
			// Without its space, only a section's name is a heading: #12 is not.
			if title := s[marks:]; sectionOf(title) != "" || strings.TrimSpace(title) != title {
				l.level, l.title = marks, title
			}
		case sectionOf(s) != "" && i+1 < len(texts) && isUnderline(texts[i+1]):
			l.level, l.title, lines[i+1].text = 2, s, ""
		case sectionOf(s) != "" && (strings.HasPrefix(s, "**") || strings.HasPrefix(s, "__")):
			l.level, l.title = boldLevel, s
		}
	}
	return lines
}

// blockEnd returns the line that closes a fence or comment opened on line i,
// or -1. One that is never closed is text, so that it hides no section.
func blockEnd(texts []string, i int) int {
	s := strings.TrimSpace(texts[i])
	opened, comment := fence(s), strings.HasPrefix(s, "<!--")
	for end := i; end < len(texts) && (comment || opened != ""); end++ {
		last := strings.TrimSpace(texts[end])
		if comment && strings.Contains(last, "-->") || !comment && end > i && strings.HasPrefix(last, opened) && fence(last) == last {
			return end
		}
	}
	return -1
}

// fence returns the run of backticks or tildes with which a line opens a block.
func fence(s string) string {
	if !strings.HasPrefix(s, "```") && !strings.HasPrefix(s, "~~~") {
		return ""
	}
	rest := strings.TrimLeft(s, s[:1])
	if strings.Contains(rest, "`") {
		return ""
	}
	return s[:len(s)-len(rest)]
}

func isUnderline(s string) bool {
	s = strings.TrimSpace(s)
	return len(s) > 1 && strings.Trim(s, "-=") == ""
}

func isWordRune(r rune) bool { return unicode.IsLetter(r) || unicode.IsNumber(r) }

func hasWords(s string) bool { return strings.ContainsFunc(s, isWordRune) }

// letters reduces a name to what counts, dropping case, numbering and markup.
func letters(name string) string {
	return strings.Map(func(r rune) rune {
		if !unicode.IsLetter(r) {
			return -1
		}
		return unicode.ToLower(r)
	}, strings.ReplaceAll(name, "&", "and"))
}

// sectionOf returns the section that a title names, or "".
func sectionOf(title string) string {
	if len(title) > 100 {
		return ""
	}
	title = letters(title)
	for _, b := range blanks {
		if title == strings.ToLower(strings.ReplaceAll(b.section, " ", "")) {
			return b.section
		}
	}
	return ""
}

// plain returns a line without its bullet, or the marks around the whole of it.
func plain(s string) string {
	for {
		s = strings.TrimSpace(s)
		before := s
		if first, rest, spaced := strings.Cut(s, " "); spaced && isMarker(first) {
			s = rest
		} else if last := len(s) - 1; last > 0 && s[0] == s[last] && strings.Contains("*_`", s[:1]) &&
			!strings.Contains(strings.Trim(s, s[:1]), s[:1]) {
			s = s[1:last]
		}
		if s == before {
			return s
		}
	}
}

func isMarker(word string) bool {
	if number := strings.TrimRight(word, ".)"); number != word && number != "" {
		return strings.Trim(number, "0123456789") == ""
	}
	return strings.Trim(word, "#") == "" || strings.Contains(" - * + • – > ", " "+word+" ")
}
