package driver

// Worker is one run of a role's command.
type Worker struct {
	// ID is never used again in the job. A replacement has a new ID and the same Rank.
	ID   int
	Role string
	Rank int
	// Host is where it runs, and Port the one that was reserved for it there.
	Host string
	Port int
	// Container is YARN's id of its container.
	Container string
}

// Event is a [Started], an [Ended] or a [Scaled]. Later releases may add others.
type Event interface{ isEvent() }

// Started says that a worker's command has started. It may not be listening yet.
type Started struct{ Worker Worker }

// Ended says that a worker is gone. It comes once for each Started.
type Ended struct {
	Worker Worker
	// ExitCode is the command's, or one of YARN's negative ones.
	ExitCode int
	// Requested says that the worker was killed or scaled away.
	Requested bool
	// Reason is an explanation for people.
	Reason string
}

// Scaled says that `bobbin scale` has set a role's count.
type Scaled struct {
	Role  string
	Count int
}

func (Started) isEvent() {}
func (Ended) isEvent()   {}
func (Scaled) isEvent()  {}
