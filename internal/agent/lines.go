package agent

import "bytes"

const (
	// longestLine is where a line that has no end in sight is broken.
	longestLine = 1 << 20
	// batchBytes of lines are sent at once. The ApplicationMaster holds a batch of every worker.
	batchBytes = 48 << 10
	// tailBytes and tailLines bound the last lines that explain a failure.
	tailBytes, tailLines = 4 << 10, 10
)

// lines cuts a stream into whole lines, and gives each a prefix.
type lines struct {
	prefix string
	// emit may keep data.
	emit func(data []byte)

	begun, tail []byte
}

func (l *lines) write(p []byte) {
	l.tail = append(l.tail, p...)
	l.tail = l.tail[max(0, len(l.tail)-tailBytes):]

	var whole []byte
	for len(p) > 0 {
		text, rest, ended := bytes.Cut(p, []byte("\n"))
		if room := longestLine - len(l.begun); len(text) > room {
			text, rest, ended = p[:room], p[room:], true
		}
		if l.begun, p = append(l.begun, text...), rest; ended {
			whole = append(append(append(whole, l.prefix...), l.begun...), '\n')
			l.begun = l.begun[:0]
		}
		// Short lines with a long prefix grow a lot.
		if len(whole) >= batchBytes || (len(p) == 0 && len(whole) > 0) {
			l.emit(whole)
			whole = nil
		}
	}
}

// flush ends the last line.
func (l *lines) flush() {
	if len(l.begun) > 0 {
		l.write([]byte("\n"))
	}
}

func (l *lines) last() []byte {
	all := bytes.Split(bytes.TrimRight(l.tail, " \r\n"), []byte("\n"))
	return bytes.Join(all[max(0, len(all)-tailLines):], []byte("\n"))
}
